"""Each `ai_task_data` subentry as an AI Task entity."""

from typing import override

from homeassistant.components import ai_task, conversation
from homeassistant.config_entries import ConfigSubentry
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .agent.agent import Agent
from .agent.answer import Status
from .agent.entities import device_of
from .agent.request import Request, Task
from .attachments.contents import check_count
from .attachments.reading import AttachmentReader
from .features.base.actions import error
from .features.base.asking import identify, structure_of
from .home.llm_apis import chat_for
from .language import TranslatedError
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0
CHANNEL = "ai_task"


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Add an entity for each task agent."""
    runtime = entry.runtime_data
    for subentry_id, agent in runtime.tasks.items():
        entity = TaskEntity(agent, runtime.shared.asking.attachments, entry.subentries[subentry_id])
        async_add_entities([entity], config_subentry_id=subentry_id)


class TaskEntity(ai_task.AITaskEntity):
    """Answers each task on its own, and keeps nothing of it."""

    _attr_has_entity_name = True
    _attr_name = None
    _attr_supported_features = (
        ai_task.AITaskEntityFeature.GENERATE_DATA | ai_task.AITaskEntityFeature.SUPPORT_ATTACHMENTS
    )

    def __init__(self, agent: Agent, reader: AttachmentReader, subentry: ConfigSubentry) -> None:
        self._agent, self._reader = agent, reader
        self._attr_unique_id = subentry.subentry_id
        self._attr_device_info = device_of(subentry)

    @override
    async def _async_generate_data(
        self, task: ai_task.GenDataTask, chat_log: conversation.ChatLog
    ) -> ai_task.GenDataTaskResult:
        # The entity's own context may be that of another task, so it never decides rights.
        context = chat_log.llm_api.llm_context.context if chat_log.llm_api else None
        try:
            request = await self._request(task, context or Context())
        except TranslatedError as err:
            cause = err.text(self.hass.config.language)
            raise error(ServiceValidationError, "refused", cause=cause) from err
        answer = await self._agent.ask(request)
        if answer.status is not Status.DONE:
            raise error(HomeAssistantError, "turn_failed", speech=answer.speech)
        chat_log.async_add_assistant_content_without_tools(
            conversation.AssistantContent(self.entity_id, answer.speech)
        )
        data = answer.data if request.structure else answer.speech
        return ai_task.GenDataTaskResult(chat_log.conversation_id, data)

    async def _request(self, task: ai_task.GenDataTask, context: Context) -> Request:
        if task.llm_api and task.llm_api.requires_admin:
            raise TranslatedError("requests", "admin_api", name=task.llm_api.name)
        check_count(files := task.attachments or ())
        return Request(
            text=task.instructions,
            caller=await identify(self.hass, context),
            channel=CHANNEL,
            # Tasks store no messages. This chat only holds their calls that wait for an admin.
            conversation_id=chat_for(task.llm_api),
            language=self.hass.config.language,
            context=context,
            agent_id=self.entity_id,
            attachments=tuple([await self._reader.file(f.path, f.mime_type) for f in files]),
            kind=Task(task.llm_api),
            structure=None if task.structure is None else structure_of(task.structure),
        )
