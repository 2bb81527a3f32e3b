// Random numbers from a seed, which Math.random does not take. This is the Lehmer generator.

const MODULUS = 2 ** 31 - 1;

export function seededRandom(seed) {
  let state = 1 + ((Math.imul(seed, 0x9e3779b1) >>> 0) % (MODULUS - 1)); // spreads near seeds apart
  const uniform = () => (state = (state * 48271) % MODULUS) / MODULUS;
  return {
    uniform,
    choice: (options) => options[Math.floor(uniform() * options.length)],
    normal: () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()),
  };
}
