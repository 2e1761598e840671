#!/bin/bash
# torchrun finds the other nodes through the PET_ variables.
set -e
exec torchrun train.py "$@"
