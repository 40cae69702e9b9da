// vitest loads a reporter as a module of its own bundler, so this one only hands over what vitest.cjs made.
export default process[Symbol.for('gate')].Reporter;
