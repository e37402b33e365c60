# Rules for `kfdad on`. Copy this to ~/.config/kfdad/rules.yaml, and then run:
#   systemctl --user enable --now kfdad-on
#
# Each rule has `enter` or `leave` with the name of a room or a site, and a command to `run`.
# "*" is any room. Commands run with no shell. A rule may also have:
#   site: NAME         only in this site; needed if several sites have the name
#   for: 2m            only once the laptop has stayed there, or away, this long
#   unobserved: true   also for a move during a suspend or a pause; by default that runs `enter` rules only

- leave: office
  run: [loginctl, lock-session]

- enter: kitchen
  site: home
  run: [notify-send, "Put the kettle on"]

- enter: "*"
  for: 50m
  run: [notify-send, "Time to stretch"]
