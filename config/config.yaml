# kfdad's configuration. Every key is optional, and shown with its default or an example.
# Apply a change with `sudo systemctl reload kfdad`.

## auto, nl80211, networkmanager or replay. auto takes nl80211 wherever it may.
# backend: auto

## The Wi-Fi interface. By default the connected one, or else the first that is switched on.
# interface: wlan0

## The most scans that are averaged. Fewer are used while the laptop moves.
# m: 12

## Offer geo-referenced fixes to GeoClue. Use `sudo kfdad geoclue on`, which also tells GeoClue.
# geoclue: false

## The method. Training tunes itself, so this is for research; kfdad/positioning/settings.py lists the keys.
# method:
#   preset: default

## For `backend: replay`: a scan log, and how many times as fast to play it.
# replay: /path/to/scans.jsonl
# speed: 1

## The rest needs a restart, and is for daemons that are started by hand.
## KFDAD_RUNTIME_DIR, KFDAD_STATE_DIR and DBUS_SYSTEM_BUS_ADDRESS take precedence.
# runtime_dir: /run/kfdad
# state_dir: /var/lib/kfdad
# bus: unix:path=/run/dbus/system_bus_socket

## Serve one file from `kfdad train` instead of the stored surveys.
# model: /path/to/office.model
