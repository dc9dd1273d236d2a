blueprint:
  name: "Achai: ring a timer on a speaker / 在音箱上响计时器"
  description: >-
    Speaks when one of Achai's timers, alarms or reminders is due. /
    Achai 的计时器、闹钟或提醒到点时，在音箱上播报。
  domain: automation
  input:
    speaker:
      name: Speaker / 音箱
      selector:
        entity:
          filter:
            domain: media_player
    voice:
      name: Text-to-speech / 语音合成
      selector:
        entity:
          filter:
            domain: tts
    words:
      name: Words / 播报内容
      description: The label follows, unless it is personal. / 之后会读出标签（个人的标签除外），例如“时间到了。”
      default: Time is up.
      selector:
        text:
    devices:
      name: Set on / 设置来源
      description: >-
        Ring only for what was set on these devices. Empty means all. /
        只为在这些设备上设置的响铃，留空表示全部。
      default: []
      selector:
        device:
          multiple: true

mode: queued
max: 20

triggers:
  - trigger: event
    event_type: achai_timer_fired
    event_data:
      status: done

actions:
  - variables:
      words: !input words
      devices: !input devices
  # Any phone can fire any event, but none can make it local.
  - condition: >-
      {{ trigger.event.origin.value == 'LOCAL'
         and trigger.event.data.kind not in ['command', 'prompt']
         and (not devices or trigger.event.data.device_id in devices) }}
  - action: tts.speak
    target:
      entity_id: !input voice
    data:
      media_player_entity_id: !input speaker
      message: "{{ words }} {{ trigger.event.data.label or '' }}"
