// Runs three regular expressions for ever, each from a function of its own.
const words = 'lorem ipsum dolor '.repeat(20) + 'ann@example.org';
const digits = '1234 56 '.repeat(40) + '计2024-01-02';

function find_address() { return /\w+@\w+\.org/.test(words); }
function find_date() { return /\d{4}-\d\d-\d\d/.exec(digits).index; }
function find_little() { return /^(a|b)c/.test('bc'); }

for (;;) {
  find_address();
  find_date();
  for (let i = 0; i < 20; i++) find_little();
}
