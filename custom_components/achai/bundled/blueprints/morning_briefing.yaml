blueprint:
  name: "Achai: morning briefing / 早间简报"
  description: >-
    Speaks a briefing at a set time. The agent can read, and change nothing. /
    在设定的时间播报简报。代理只能读取，不能改动任何东西。
  domain: automation
  input:
    agent:
      name: Agent / 代理
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation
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
    at:
      name: Time / 时间
      default: "07:00:00"
      selector:
        time:
    days:
      name: Days / 星期
      default: [mon, tue, wed, thu, fri, sat, sun]
      selector:
        select:
          multiple: true
          options:
            - { value: mon, label: Monday / 周一 }
            - { value: tue, label: Tuesday / 周二 }
            - { value: wed, label: Wednesday / 周三 }
            - { value: thu, label: Thursday / 周四 }
            - { value: fri, label: Friday / 周五 }
            - { value: sat, label: Saturday / 周六 }
            - { value: sun, label: Sunday / 周日 }
    question:
      name: Question / 问题
      description: Write it in the language that you want to hear. / 想听哪种语言就用哪种语言写，例如“给我今天的早报”。
      default: Give me my morning briefing.
      selector:
        text:
          multiline: true

mode: single

triggers:
  - trigger: time
    at: !input at

conditions:
  - condition: time
    weekday: !input days

actions:
  - action: achai.ask
    data:
      agent_id: !input agent
      text: !input question
      read_only: true
    response_variable: answer
  - action: tts.speak
    target:
      entity_id: !input voice
    data:
      media_player_entity_id: !input speaker
      message: "{{ answer.speech }}"
      cache: false
