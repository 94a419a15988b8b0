# The benchmark builds its scenes with a script.
version: 1
hosts:
  box: {python: allow}
  local: {python: allow}
