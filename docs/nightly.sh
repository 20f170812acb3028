#!/bin/sh
# One night of a crawl: fetch the list, ingest what came back, and write the next list.
#
#   nightly.sh FOLDER [SELECT OPTION...]
#
# Before the first night, put the seeds in FOLDER/fetch.txt. WAIT is the seconds between requests.
set -eu
cd "$1"
shift

if [ -s fetch.txt ]; then
    mkdir -p warcs
    warc=warcs/$(date -u +%Y%m%d-%H%M%S)-$$
    # Redirects are recorded and not followed, so that their targets pass select's rules first.
    # Statuses from 4 up mean only that some URL failed.
    wget --quiet --input-file=fetch.txt --warc-file="$warc" --output-document=/dev/null \
        --max-redirect=0 --tries=1 --timeout=30 --wait="${WAIT:-1}" || [ $? -ge 4 ]
    linkkit ingest "$warc.warc.gz" --attempted fetch.txt --into crawl.lk --wait
fi
linkkit select crawl.lk --policy hybrid --unfetched --domain-cap 100 -n 50000 \
    --report report.json -o fetch.txt "$@"
