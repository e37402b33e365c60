# Rules for `kfdad on`. Copy this to ~/.config/kfdad/rules.yaml, and then run:
#   systemctl --user enable --now kfdad-on
#
# Each rule has `enter` or `leave` with the name of a room or a site, and a command to `run`.
# `site` narrows a rule to one site. Commands run with no shell.

- leave: office
  run: [loginctl, lock-session]

- enter: kitchen
  site: home
  run: [notify-send, "Put the kettle on"]
