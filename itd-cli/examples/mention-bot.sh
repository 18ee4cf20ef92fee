#!/bin/sh
# Answers everyone who mentions the account, in a post or in a comment. It needs `itd` and `jq`.
set -eu

# `itd watch` runs this script again for each notification, and moves on only when it succeeds.
if [ "${1-}" != answer ]; then
    exec itd watch --json --checkpoint mentions.json -- sh "$0" answer
fi

notification=$(cat)
field() { printf '%s' "$notification" | jq -r "$1 // empty"; }

kind=$(field .type)
case $kind in *mention) ;; *) exit 0 ;; esac

comment=$(field .commentId)
if [ -n "$comment" ]; then
    set -- --reply "$comment" --to "$(field '(.actor // .actors[0]).id')"
else
    set -- "$(field .postId)"
fi

itd comment "$@" "Hello, $(field '(.actor // .actors[0]).displayName')!" || case $? in
    1) ;; # Declined, as when the post is gone. A restart would not change that.
    6) ;; # It may have been posted, and no answer is better than two.
    *) exit 1 ;;
esac
