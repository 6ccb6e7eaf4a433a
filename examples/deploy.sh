#!/bin/bash
# Three VMs with two L4s each, in a region that has quota for four.
ZONE=us-west1-a
for i in 1 2 3; do
  gcloud compute instances create "worker-$i" --zone="$ZONE" \
    --machine-type=g2-standard-24 --maintenance-policy=TERMINATE
done
