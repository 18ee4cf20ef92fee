#!/bin/sh
# Answers everyone who mentions the account, in a post or in a comment. It needs `itd` and `jq`.
exec itd watch --reply --json --checkpoint mentions.json -- \
    jq -r '"Hello, \((.actor // .actors[0]).displayName // "there")!"'
