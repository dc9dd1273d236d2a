rules:
  # Bronze
  action-setup: done
  appropriate-polling:
    status: done
    comment: Only the count of waiting approvals is polled, from memory. The rest is pushed.
  brands:
    status: done
    comment: The icons are in brand/.
  common-modules:
    status: exempt
    comment: There is no coordinator, and each base entity lives with its subject, as iot/entity.py.
  config-flow: done
  config-flow-test-coverage: done
  dependency-transparency: done
  docs-actions: done
  docs-conditions:
    status: exempt
    comment: Achai adds no conditions.
  docs-high-level-description: done
  docs-installation-instructions: done
  docs-removal-instructions: done
  docs-triggers:
    status: exempt
    comment: Achai adds no triggers. Its events are documented.
  entity-event-setup: done
  entity-unique-id: done
  has-entity-name: done
  runtime-data: done
  test-before-configure: done
  test-before-setup:
    status: done
    comment: >-
      Set-up is retried if the database cannot be opened. A model, broker or MCP server that is away
      does not hold it up, as reflexes work without them.
  unique-config-entry: done

  # Silver
  action-exceptions: done
  config-entry-unloading: done
  docs-configuration-parameters: done
  docs-installation-parameters: done
  entity-unavailable:
    status: done
    comment: >-
      An MQTT device with a state topic is unavailable while it cannot be reached. An agent stays
      available without its model, and a write-only device or a bot's chat so that a write fails
      aloud.
  integration-owner:
    status: todo
    comment: The manifest names no code owner.
  log-when-unavailable:
    status: done
    comment: >-
      The broker, MCP servers and bots are logged once as they go and once as they return. A model
      is not polled, so each turn that it fails is logged, and its return once.
  parallel-updates: done
  reauthentication-flow:
    status: exempt
    comment: >-
      The entry has no credentials. Each model subentry has its own key, and a refused one raises a
      repair that asks for a new key and tests it.
  test-coverage:
    status: done
    comment: >-
      Two modules are tested as child processes, where coverage does not count them:
      workspace/launcher.py and knowledge/formats/pdf_child.py.

  # Gold
  devices:
    status: done
    comment: >-
      Each agent, AI task and bot has a device, as have the usage sensors. An MQTT device is a
      single value, and so an entity alone.
  diagnostics: done
  discovery:
    status: exempt
    comment: Model servers do not announce themselves.
  discovery-update-info:
    status: exempt
    comment: Nothing is discovered.
  docs-data-update: done
  docs-examples: done
  docs-known-limitations: done
  docs-supported-devices: done
  docs-supported-functions: done
  docs-troubleshooting: done
  docs-use-cases: done
  dynamic-devices: done
  entity-category: done
  entity-device-class: done
  entity-disabled-by-default:
    status: exempt
    comment: The user asks for each entity, but for six usage sensors that change only with a turn.
  entity-translations: done
  exception-translations: done
  icon-translations: done
  reconfiguration-flow:
    status: exempt
    comment: The entry has no data. Each subentry can be reconfigured, and the rest are options.
  repair-issues: done
  stale-devices:
    status: done
    comment: A device goes with its subentry, and an MQTT entity with its definition.

  # Platinum
  async-dependency:
    status: done
    comment: >-
      aiohttp and mcp are asynchronous, and paho-mqtt is driven by the event loop, as in Home
      Assistant's MQTT integration. The other requirements do no networking.
  inject-websession:
    status: done
    comment: >-
      The shared aiohttp session is used, with two exceptions. An MCP connection has its own httpx
      client, whose headers hold its keys. A model's download has a session that leaves signed
      addresses as they are.
  strict-typing: done
