#!/bin/sh
# The event is on stdin. Printing nothing is no opinion.
if grep -Eq 'rm +-[a-zA-Z]*[rR]'; then
    echo '{"action": "block", "reason": "Move it to the trash instead."}'
fi
