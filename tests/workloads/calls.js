// Tiny functions, so that most samples are in prologues, epilogues and the builtins between them:
// node calls.js SECONDS. The name of each starts with the name of its only caller.
function t_a_a_a(x) { return (x * 3) | 0; }
function t_a_a(x) { return t_a_a_a(x) ^ 1; }
function t_a_b(x, missing) { return missing === undefined ? x + 1 : 0; }
function t_a(x) { return t_a_a(x) + t_a_b(x); }

function t_b_a() { return arguments.length; }
function t_b_b(x) { this.x = x; }
function t_b(x) { return t_b_a(x, 1, 2, 3) + new t_b_b(x).x; }

function t(x) { return (t_a(x) + t_b(x)) & 1023; }

function run(seconds) {
  let x = 0;
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    for (let i = 0; i < 100000; i++) x = t(x);
  }
}

run(Number(process.argv.at(-1)));
