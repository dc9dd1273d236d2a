"""Files that a client has sent to Home Assistant's `/api/file_upload`."""

from homeassistant.components.file_upload import process_uploaded_file
from homeassistant.core import HomeAssistant

from .handling import CAUSES


async def take_upload(hass: HomeAssistant, file_id: str, most_bytes: int) -> tuple[str, bytes]:
    """Return the file's name and content, and delete it."""

    def take() -> tuple[str, bytes]:
        with process_uploaded_file(hass, file_id) as path:
            if path.stat().st_size > most_bytes:
                raise CAUSES("upload_too_large", name=path.name, limit=most_bytes // 1_000_000)
            return path.name, path.read_bytes()

    try:
        return await hass.async_add_executor_job(take)
    except (ValueError, OSError) as err:
        raise CAUSES("upload_gone") from err
