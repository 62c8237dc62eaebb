// What views.test.sh expects of its pages: node checks.js CHECK FILE
const assert = require('assert');
const { openPage } = require('./page');

const ROW = 18;
const zoomed = (page) => page.evaluate('document.getElementById("flame").dataset.zoomed');
const firstFunction = (page) => page.evaluate('document.querySelector("#functions button").textContent');

const checks = {
  async controls(page) {
    await page.click('#flame', 0.2, 3.5 * ROW);
    assert.equal(await zoomed(page), 'parse');
    await page.press('ArrowDown');
    assert.match(await page.text('detail'), /^50\.0% . 50 samples . scan/);
    await page.press('Enter');
    assert.equal(await zoomed(page), 'scan');
    await page.press('Escape');
    assert.equal(await zoomed(page), 'all');

    await page.press('i');
    await page.click('#flame', 0.65, 1.5 * ROW);
    assert.match(await page.text('detail'), /^70\.0% . 70 samples . scan/);
    await page.click('#invert');
    assert.equal(await zoomed(page), 'all');

    assert.equal(await firstFunction(page), 'scan');
    await page.click('#headings th:nth-child(2) button');
    assert.equal(await firstFunction(page), 'main');

    await page.press('/');
    await page.type('pars|scan');
    assert.equal(await page.text('matched'), 'Matched: 80.0%');
    await page.evaluate('document.getElementById("process").focus()');
    await page.evaluate('document.activeElement.value = "tool"; document.activeElement.dispatchEvent(new Event("change"))');
    assert.equal(await page.text('matched'), 'Matched: 0.0%');

    const background = 'getComputedStyle(document.body).backgroundColor';
    const light = await page.evaluate(background);
    await page.click('#theme');
    assert.notEqual(await page.evaluate(background), light);
  },

  async inlined(page) {
    const rows = await page.evaluate('[...document.querySelectorAll("#functions tr")].map((row) => row.textContent)');
    assert.deepEqual(rows.slice(0, 2), ['60.0%60.0%[inlined] in get', '30.0%30.0%[inlined] in put']);
    await page.evaluate('document.querySelector("#functions button").click()');
    assert.equal(await page.text('matched'), 'Matched: 70.0%');
  },

  async hostile(page) {
    assert.equal(await firstFunction(page), '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"> ]]> <!-- \\ \' ?[31m');
    assert.equal(await page.evaluate('window.ran'), undefined);
    assert.equal(await page.evaluate('document.images.length'), 0);
  },

  async recording(page) {
    assert.match(await page.text('quality'), /samples, .* whole/);
    assert.match(await page.text('legend'), /turbofan/);
    assert.ok((await page.evaluate('document.querySelectorAll("#timeline rect").length')) > 10);
    await page.click('#search');
    await page.type('wl_leaf');
    await page.evaluate('document.querySelector("#functions button").click()');
    assert.match(await page.text('code'), /wl_leaf .*\[turbofan\].*mul/s);
  },

  async diff(page) {
    await page.click('#flame', 0.2, 3.5 * ROW);
    assert.match(await page.text('detail'), /^75\.0% \(\+55\.0%\) .* render/);
  },

  async large(page) {
    console.log(`opened in ${Math.round(await page.evaluate('performance.getEntriesByType("navigation")[0].loadEventEnd'))} ms`);
    assert.match(await page.text('detail'), /100,000 samples/);
    await page.press('i');
    assert.match(await page.text('detail'), /100,000 samples/);
  },
};

openPage(process.argv[3]).then(async (page) => {
  try {
    await checks[process.argv[2]](page);
    assert.deepEqual(page.problems, []);
  } finally {
    page.close();
  }
});
