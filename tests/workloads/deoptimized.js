// Has one function optimised and deoptimised for ever: node --allow-natives-syntax deoptimized.js.
const native = (name) => new Function('f', `%${name}(f);`);
const [prepare, optimize, deoptimize] =
  ['PrepareFunctionForOptimization', 'OptimizeFunctionOnNextCall', 'DeoptimizeFunction'].map(native);

// Each of its frames is rebuilt when the call returns.
function victim(depth) {
  return depth ? victim(depth - 1) + 1 : (deoptimize(victim), 0);
}

function main() {
  for (;;) {
    prepare(victim);
    victim(1);
    optimize(victim);
    victim(300);
  }
}

main();
