"""The queue that runs jobs. It needs no bpy; `service` has its commands and `worker` is the Blender that does a task.

Start with `folder`: the service and the workers share nothing but a job's folder, so either can die without the other.
The laptop decides what a job's tasks are, where their files go and which host runs which.
"""
