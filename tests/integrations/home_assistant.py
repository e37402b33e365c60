"""A real Home Assistant with its MQTT integration alone, which prints each state: run by its own Python.

usage: home_assistant.py FOLDER PORT CA-FILE
"""

import asyncio
import json
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component


async def main(folder, port, ca_file):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    await async_process_ha_core_config(hass, {})
    hass.config.components.add("http")  # so that it opens no port
    hass.config.components.add("file_upload")

    @core.callback
    def show(event):
        if (state := event.data["new_state"]) and (entry := entity_registry.async_get(hass).async_get(state.entity_id)):
            print(json.dumps([entry.unique_id, state.state, entry.device_id]), flush=True)

    hass.bus.async_listen("state_changed", show)
    assert await async_setup_component(hass, "homeassistant", {})
    await hass.async_start()
    login = {"username": "laptop", "password": "s3cret", "certificate": Path(ca_file).read_text()}
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="test",
        data={"broker": "127.0.0.1", "port": int(port), "protocol": "5", **login},
        source="user",
        version=1,
        minor_version=2,
        options={},
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    await asyncio.Future()


asyncio.run(main(*sys.argv[1:]))
