"""What a host does by itself after a job: post a notice, run on_finish, and power off. It needs no bpy.

Start with `announcer`, which notices that a job has ended, and `power`. `service/hooks.py` drives both.
Everything here is guarded by the queue's `changed`.
"""
