# Copy this to ~/.snail/hosts.yaml, or name it with --hosts. The file is optional:
# --host also takes any ssh alias or user@host[:port]. Every setting in it is optional too.
version: 1

# Where commands go without --host. Without it, they use this machine's own Blender.
default: gpu1

# Folders on this machine, outside the project, that a scene's own output path and MCP clients may write renders to.
# Each is a full path or starts with ~/. The root and the home folder are refused.
output_folders:
  - /mnt/renders
  - ~/Movies/renders

# Folders on this machine with assets, which MCP clients may search and copy into a project. Each has a name of your choice.
asset_libraries:
  props: ~/Documents/Blender/Assets
  studio: /mnt/studio/assets

hosts:
  gpu1:
    # An alias from ~/.ssh/config, or user@host[:port]. The default is the host's name.
    ssh: artist@203.0.113.7:2222
    # A private key to offer first. The agent and the keys in ~/.ssh are tried anyway.
    key: ~/.ssh/gpu1
    # Blender there, as a program, a folder or a .app, if it is not on PATH or in a usual place.
    blender: /opt/blender-4.5/blender
    # What Cycles renders GPU scenes with: AUTO, OPTIX, CUDA, HIP, ONEAPI, METAL or CPU.
    backend: AUTO
    # Whether clients may run Python there: off, fallback (only what no tool does) or allow.
    python: off
    # snail's folder there. Without this, it is ~/.snail, or on /workspace in a RunPod pod. Put a Windows path in single quotes.
    data_directory: ~/.snail
    # The loopback port of snail's service there; not SSH's. If it is taken, another is used.
    port: 9876
    # What it does after each job; docs/overnight.md has more. It posts the outcome to ntfy, Slack or Discord,
    # notify: https://ntfy.sh/a-topic-that-nobody-guesses
    # and runs a command, with the job's names in its environment.
    on_finish: echo "$SNAIL_JOB_FILE $SNAIL_JOB_STATE" >> renders.log
    # What `snail render --power-off` runs there, last of all.
    # power_off: sudo -n poweroff

  # With slurm, the host is a login node and renders become sbatch arrays. docs/slurm.md has every setting.
  cluster:
    ssh: artist@login.example.org
    data_directory: /scratch/artist/snail
    slurm: {tasks: 16, partition: gpu, gpus: 1, time: "04:00:00"}

  # A name and an address are enough.
  spare: artist@spare.example.com

  # This machine, without SSH.
  local:
