// check_links.js ROOT: fails if a link in the project's Markdown leads to no file, or to no heading.
const fs = require('fs');
const path = require('path');

const root = process.argv[2];

function findPages(directory) {
  return fs.readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(directory, entry.name);
    if (entry.isDirectory()) return /^(\.|build$|node_modules$)/.test(entry.name) ? [] : findPages(file);
    return file.endsWith('.md') ? [file] : [];
  });
}

function readProse(page) {
  return fs.readFileSync(page, 'utf8').replace(/^```[^]*?^```/gm, '');
}

// These are GitHub's rules, by which a repeated heading gets a number.
function findAnchors(page) {
  const anchors = new Set();
  for (const [, heading] of readProse(page).matchAll(/^#+ (.*)$/gm)) {
    const slug = heading.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function findLinks(page) {
  const text = readProse(page).replace(/(`+)[^`\n].*?\1/g, '');
  return [...text.matchAll(/\]\(([^)\s]+)\)/g)].map((match) => match[1]).filter((link) => !/^https?:/.test(link));
}

function holds(page, link) {
  const [file, anchor] = link.split('#');
  const target = file ? path.join(path.dirname(page), file) : page;
  return fs.existsSync(target) && (anchor === undefined || findAnchors(target).has(anchor));
}

const links = findPages(root).flatMap((page) => findLinks(page).map((link) => ({ page, link })));
const broken = links.filter(({ page, link }) => !holds(page, link));
for (const { page, link } of broken) console.log(`${path.relative(root, page)}: ${link} leads nowhere`);
console.log(`${links.length} links, ${broken.length} broken`);
process.exitCode = broken.length || !links.length ? 1 : 0;
