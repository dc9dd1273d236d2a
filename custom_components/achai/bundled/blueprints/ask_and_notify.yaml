blueprint:
  name: "Achai: ask and notify / 询问并通知"
  description: >-
    When something triggers, asks an agent and sends its answer to a phone. /
    触发时询问代理，并把回答发到手机。
  domain: automation
  input:
    agent:
      name: Agent / 代理
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation
    when:
      name: When / 何时
      selector:
        trigger:
    question:
      name: Question / 问题
      description: It may be a template that uses `trigger`. / 可以是使用 `trigger` 的模板。
      selector:
        template:
    phone:
      name: Phone / 手机
      selector:
        device:
          filter:
            integration: mobile_app
    title:
      name: Title / 标题
      default: Achai
      selector:
        text:
    read_only:
      name: Read only / 只读
      description: >-
        Leave it on if the question quotes text from outside, such as a mail. /
        如果问题引用了邮件等外部文字，请保持开启。
      default: true
      selector:
        boolean:

mode: queued
max: 10

triggers: !input when

actions:
  - action: achai.ask
    data:
      agent_id: !input agent
      text: !input question
      read_only: !input read_only
    response_variable: answer
  - domain: mobile_app
    type: notify
    device_id: !input phone
    title: !input title
    # The app takes some bare words for commands, so a bare word gets a full stop.
    message: "{{ answer.speech | trim | regex_replace('^([A-Za-z_]+)$', '\\\\1.') }}"
