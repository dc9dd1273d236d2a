blueprint:
  name: "Achai: who is at the door / 门口是谁"
  description: >-
    When the doorbell rings, describes the camera's picture on a phone. The agent needs a model that
    can see, and is given no tools. / 门铃响时，把摄像头画面的描述发到手机。代理需要能看图的模型，且不会获得任何工具。
  domain: automation
  input:
    agent:
      name: Agent / 代理
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation
    doorbell:
      name: Doorbell or motion sensor / 门铃或人体传感器
      selector:
        entity:
          filter:
            domain: [binary_sensor, event]
    camera:
      name: Camera / 摄像头
      selector:
        entity:
          filter:
            domain: camera
    phone:
      name: Phone / 手机
      selector:
        device:
          filter:
            integration: mobile_app
    question:
      name: Question / 问题
      description: Write it in the language that you want to read. / 想看哪种语言就用哪种语言写，例如“用一句话描述门口的人”。
      default: In one sentence, describe who or what is in this picture from my door.
      selector:
        text:
          multiline: true
    pause:
      name: Pause / 间隔
      description: How long further rings are ignored. / 在这段时间内忽略再次响铃。
      default: 30
      selector:
        number:
          min: 0
          max: 3600
          unit_of_measurement: s

mode: single
max_exceeded: silent

triggers:
  - trigger: state
    entity_id: !input doorbell
    not_from: [unavailable]
    not_to: [unavailable, unknown, "off"]

conditions:
  # An entity that has just been loaded did not ring.
  - "{{ trigger.from_state is not none and trigger.to_state is not none }}"

actions:
  - variables:
      camera: !input camera
  - action: achai.ask
    data:
      agent_id: !input agent
      text: !input question
      attachments:
        - media_content_id: "media-source://camera/{{ camera }}"
          media_content_type: image/jpeg
      # A visitor can hold up a written instruction.
      read_only: true
      tools: []
      timeout: 60
    response_variable: answer
    continue_on_error: true
  - domain: mobile_app
    type: notify
    device_id: !input phone
    title: At the door / 门口
    # The app takes some bare words for commands, so a bare word gets a full stop.
    message: >-
      {{ answer.speech | trim | regex_replace('^([A-Za-z_]+)$', '\\1.') if answer is defined
         else 'The doorbell rang, but there is no description. / 门铃响了，但未能获得描述。' }}
  - delay:
      seconds: !input pause
