"""Names and defaults that the forms and the running integration share."""

from typing import Final

DOMAIN: Final = "achai"

SUBENTRY_MODEL: Final = "model"
SUBENTRY_AGENT: Final = "conversation"
SUBENTRY_TASK: Final = "ai_task_data"
SUBENTRY_BOT: Final = "bot"

# Keys of a `model` subentry. It also has HA's CONF_API_KEY and CONF_MODEL.
CONF_PROVIDER: Final = "provider"
CONF_BASE_URL: Final = "base_url"
CONF_MAX_TOKENS: Final = "max_tokens"
CONF_TEMPERATURE: Final = "temperature"
CONF_THINKING: Final = "thinking"
CONF_CONNECT_TIMEOUT: Final = "connect_timeout"
CONF_STALL_TIMEOUT: Final = "stall_timeout"
CONF_TOTAL_TIMEOUT: Final = "total_timeout"
CONF_CONTEXT_TOKENS: Final = "context_tokens"
CONF_VISION: Final = "vision"
CONF_KEEP_ALIVE: Final = "keep_alive"

# Keys of a `conversation` subentry. It also has HA's CONF_PROMPT and CONF_LLM_HASS_API,
# CONF_CONTEXT_TOKENS, and CONF_MODEL: a model subentry's id, NO_MODEL, or missing with no models.
CONF_REFLEXES: Final = "reflexes"
CONF_MAX_ROUNDS: Final = "max_rounds"
CONF_SKILLS: Final = "skills"  # Their names. Missing means all.
CONF_MEMORY: Final = "memory"
CONF_KNOWLEDGE_BASES: Final = "knowledge_bases"  # Their names. Missing means all.
CONF_SUMMARY_MODE: Final = "summary_mode"
CONF_SUMMARY_MODEL: Final = "summary_model"  # A model subentry's id. Missing means the agent's.
CONF_READ_ONLY: Final = "read_only"
CONF_FALLBACK_MODEL: Final = "fallback_model"  # A model subentry's id. Missing means none.
CONF_VISION_MODEL: Final = "vision_model"  # Likewise, for an agent whose own model cannot see.
CONF_PROMPT_FILE: Final = "prompt_file"  # A file in `prompts/`. It wins over the typed prompt.
CONF_TOOLS: Final = "tools"  # Of TOOL_GROUPS. Missing means all.
CONF_SERVERS: Final = "servers"  # The names of MCP servers. Missing means all.

# Keys of a `bot` subentry. It also has HA's CONF_PLATFORM, its platform's own, and CONF_BASE_URL.
CONF_AGENT: Final = "agent"  # A conversation subentry's id.
CONF_GROUP_MEMORY: Final = "group_memory"  # The ids of groups that may use the household's.

TOOL_GROUPS: Final = ("history", "iot", "pictures", "schedules", "files", "shell", "registered")
SUMMARY_MODES: Final = ("iterative", "fast", "disabled")

# Keys of the entry's options.
CONF_ALLOW: Final = "allow"  # Each level has `entities`, `devices` (HA's ids) and `tools`.
CONF_CONFIRM: Final = "confirm"
CONF_ADMIN: Final = "admin"
CONF_RECEIPTS_KEEP_DAYS: Final = "receipts_keep_days"
CONF_DAILY_TOKENS: Final = "daily_tokens"  # Missing means no budget.
CONF_REACH: Final = "reach"  # Notify services and entities, by user id.
CONF_REACH_OFF: Final = "reach_off"  # Those that their user has switched off.
CONF_QUIET_FROM: Final = "quiet_from"
CONF_QUIET_UNTIL: Final = "quiet_until"
CONF_SHELL: Final = "shell"
CONF_SHELL_UNCONFINED: Final = "shell_unconfined"
CONF_EMBEDDING: Final = "embedding"
CONF_EMBEDDING_MODEL: Final = "embedding_model"
CONF_EMBEDDING_HUB: Final = "embedding_hub"
CONF_EMBEDDING_URL: Final = "embedding_url"
CONF_EMBEDDING_API_KEY: Final = "embedding_api_key"
CONF_KEYWORD_WEIGHT: Final = "keyword_weight"
CONF_VECTOR_WEIGHT: Final = "vector_weight"
CONF_ARCHIVE_THRESHOLD: Final = "archive_threshold"
CONF_ARCHIVE_KEEP: Final = "archive_keep"
CONF_ARCHIVE_OVERLAP: Final = "archive_overlap"
CONF_MEMORY_KEEP_DAYS: Final = "memory_keep_days"  # Missing means for ever.
CONF_CHUNK_TOKENS: Final = "chunk_tokens"
CONF_CHUNK_OVERLAP: Final = "chunk_overlap"
CONF_SKILLS_DIRS: Final = "skills_dirs"
CONF_SKILLS_OFF: Final = "skills_off"
CONF_MCP_SERVERS: Final = "mcp_servers"
CONF_MCP_TOOLS_OFF: Final = "mcp_tools_off"  # Each server's own names for them, by server.
CONF_IOT_DEVICES: Final = "iot_devices"
CONF_IOT_KEEP_DAYS: Final = "iot_keep_days"
CONF_MQTT_HOST: Final = "mqtt_host"
CONF_MQTT_PORT: Final = "mqtt_port"
CONF_MQTT_USERNAME: Final = "mqtt_username"
CONF_MQTT_PASSWORD: Final = "mqtt_password"  # noqa: S105
CONF_MQTT_CLIENT_ID: Final = "mqtt_client_id"
CONF_MQTT_TLS: Final = "mqtt_tls"
CONF_MQTT_CHAT: Final = "mqtt_chat"
CONF_MQTT_TOPIC_IN: Final = "mqtt_topic_in"
CONF_MQTT_TOPIC_OUT: Final = "mqtt_topic_out"

EMBEDDINGS: Final = ("builtin", "endpoint", "off")

DEFAULT_RECEIPTS_KEEP_DAYS: Final = 90
DEFAULT_QUIET_FROM: Final = "22:00:00"
DEFAULT_QUIET_UNTIL: Final = "07:00:00"
DEFAULT_WEIGHT: Final = 1.0
DEFAULT_ARCHIVE_THRESHOLD: Final = 25
DEFAULT_ARCHIVE_KEEP: Final = 5
DEFAULT_ARCHIVE_OVERLAP: Final = 5
DEFAULT_CHUNK_TOKENS: Final = 300
DEFAULT_CHUNK_OVERLAP: Final = 40
DEFAULT_IOT_KEEP_DAYS: Final = 7
DEFAULT_TOPIC_IN: Final = "achai/chat/in"
DEFAULT_TOPIC_OUT: Final = "achai/chat/out"

NO_MODEL: Final = "none"

DEFAULT_CONTEXT_TOKENS: Final = 8192
DEFAULT_MAX_ROUNDS: Final = 10
DEFAULT_PROMPT: Final = (
    "You are Achai, the assistant of a home that runs Home Assistant. "
    "Reply in the user's language, briefly, in plain text that can be read aloud."
)
TASK_PROMPT: Final = "You carry out tasks for the automations of a home. Give only the result."

EVENT_ACTION: Final = "achai_action"
EVENT_APPROVAL_REQUESTED: Final = "achai_approval_requested"
EVENT_RULE_FIRED: Final = "achai_rule_fired"
EVENT_TURN_FINISHED: Final = "achai_turn_finished"
EVENT_TIMER_FIRED: Final = "achai_timer_fired"
