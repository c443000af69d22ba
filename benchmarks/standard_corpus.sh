#!/bin/sh
# The standard simulated corpus, on which systems are compared. Usage: standard_corpus.sh DATA DIR
exec maskspeech simulate "$1/english-long" -o "$2" --no-channel --seed 0 \
    --devel-speakers 174,251,777,1993,2078,3000,3536,5338,5895,6313,8297,8842
