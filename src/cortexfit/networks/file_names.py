"""The files of a fetched network. Unlike `loading`, this module does not import timm."""

WEIGHTS_FILE = "weights.safetensors"
DESCRIPTION_FILE = "network.json"
