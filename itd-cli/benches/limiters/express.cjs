// express-rate-limit in front of an empty reply. The argument is a JSON file of settings.
const { readFileSync } = require('node:fs');
const express = require('express');
const { rateLimit } = require('express-rate-limit');

const { port, limit, seconds, headers } = JSON.parse(readFileSync(process.argv.at(-1)));

express()
  .use((request, reply, next) => {
    reply.on('finish', () => console.log(`status ${reply.statusCode}`));
    next();
  })
  .use(
    rateLimit({
      limit,
      windowMs: seconds * 1000,
      legacyHeaders: headers === 'legacy',
      standardHeaders: headers.startsWith('draft') && headers,
    }),
  )
  .use((request, reply) => reply.end())
  .listen(port, '127.0.0.1');
