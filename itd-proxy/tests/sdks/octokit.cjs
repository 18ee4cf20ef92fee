// 12 searches at once, and a list of 12 pages. Its argument is the proxy's URL.
const assert = require("node:assert");
const { pathToFileURL } = require("node:url");

async function main() {
  // Only `require` looks in NODE_PATH, and only `import` loads this package.
  const { Octokit } = await import(pathToFileURL(require.resolve("@octokit/rest")));
  const octokit = new Octokit({ baseUrl: process.argv[2], auth: "test" });

  const searches = Array.from({ length: 12 }, (_, n) => octokit.search.repos({ q: `topic ${n}` }));
  const issues = octokit.paginate(octokit.issues.listForRepo, { owner: "a", repo: "b" });
  for (const reply of await Promise.all(searches)) {
    assert.equal(reply.data.total_count, 0);
  }
  assert.equal((await issues).length, 12);
}

main();
