// Tells the bundler that the host provides these modules.
export default { external: [/^creel:/] };
