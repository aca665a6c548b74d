"""For `torchrun -m rrtrain run ...`."""

from rrcli.train import main

if __name__ == "__main__":
    main(prog_name="rrtrain")
