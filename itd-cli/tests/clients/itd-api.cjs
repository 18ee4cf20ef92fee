// The npm package itd-api, with its own pacing off. Its argument is the proxy's URL.
const assert = require('node:assert');
const { ItdClient } = require('itd-api');

const baseUrl = process.argv[2];

// Older versions of Node ignore HTTPS_PROXY, so this is what keeps requests from the real host.
const realFetch = globalThis.fetch;
globalThis.fetch = (url, options) => {
  assert(String(url).startsWith(`${baseUrl}/`), `${url} is not the proxy`);
  return realFetch(url, options);
};

async function main() {
  const auth = { accessToken: 'expired', refreshToken: 'demo' };
  const itd = new ItdClient({ baseUrl, auth, rateLimit: { pacing: 'off' } });
  assert.equal((await itd.users.me()).username, 'demo');
  await itd.auth.refresh();

  const times = (length, call) => Array.from({ length }, (_, index) => call(index));
  await Promise.all([
    ...times(8, (index) => itd.posts.create({ content: `Paced ${index}` })),
    ...times(30, () => itd.hashtags.trending()),
  ]);
  await itd.dispose();
}

main();
