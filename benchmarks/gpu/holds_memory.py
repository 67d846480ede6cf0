"""A program to sweep. It holds 0.4 of its card for some seconds, and prints its argument."""

import sys
import time

import torch

if __name__ == "__main__":
    if torch.cuda.is_available():
        held = torch.ones(int(0.4 * torch.cuda.mem_get_info()[1]), dtype=torch.uint8, device="cuda")
        time.sleep(10)
    print("loss:", sys.argv[1])
