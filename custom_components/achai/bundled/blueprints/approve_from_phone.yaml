blueprint:
  name: "Achai: approve from a phone / 在手机上批准"
  description: >-
    Sends what waits for an admin to a phone, with buttons to approve and deny. A button works only
    for a chosen person who is an admin. / 把等待管理员批准的请求发到手机，附带批准和拒绝按钮。只有被选中且是管理员的人按下才有效。
  domain: automation
  input:
    admins:
      name: Admins / 管理员
      description: The people who may answer. / 可以答复的人。
      selector:
        entity:
          multiple: true
          filter:
            domain: person
    phone:
      name: Phone / 手机
      description: One of their phones. It is shown each call in full. / 其中一人的手机，会显示每个调用的完整内容。
      selector:
        device:
          filter:
            integration: mobile_app

mode: parallel
max: 50

triggers:
  - trigger: event
    id: asked
    event_type: achai_approval_requested
    event_data:
      level: admin
  - trigger: event
    id: answered
    event_type: mobile_app_notification_action

# The checks are steps and not conditions, as `automation.trigger` can skip conditions.
actions:
  - choose:
      # Any phone can fire any event, but none can make it local.
      - conditions: "{{ trigger.id | default == 'asked' and trigger.event.origin.value == 'LOCAL' }}"
        sequence:
          - action: achai.list_receipts
            data:
              status: waiting
              limit: 1000
            response_variable: waiting
          - variables:
              calls: >-
                {% for call in waiting.receipts | reverse
                   if call.approval_id == trigger.event.data.approval_id -%}
                {{ '\n' ~ call.tool }} {{ call.arguments | to_json }}
                {%- endfor %}
          - condition: "{{ calls != '' }}"
          - variables:
              shown: "{{ trigger.event.data.summary ~ '\n' ~ calls }}"
              approve:
                action: "ACHAI_APPROVE_{{ trigger.event.data.approval_id }}"
                title: Approve / 批准
                authenticationRequired: true
              deny:
                action: "ACHAI_DENY_{{ trigger.event.data.approval_id }}"
                title: Deny / 拒绝
          # Phones cut long texts, and nobody should approve what they could not read.
          - variables:
              fits: "{{ shown | length <= 400 }}"
          - domain: mobile_app
            type: notify
            device_id: !input phone
            title: Achai needs an approval / Achai 需要批准
            message: >-
              {{ shown if fits else
                 'Too long to approve here. / 内容过长，无法在此批准。\n' ~ shown[:300] ~ '…' }}
            data:
              tag: "achai_{{ trigger.event.data.approval_id }}"
              actions: "{{ [approve, deny] if fits else [deny] }}"

      - conditions: >-
          {{ trigger.id | default == 'answered'
             and trigger.event.data.action | default | string is match('ACHAI_(APPROVE|DENY)_\\w+$') }}
        sequence:
          - variables:
              admins: !input admins
          # The event's context names the phone's owner. Its data is whatever the phone sent.
          - condition: >-
              {{ trigger.event.context.user_id is not none and trigger.event.context.user_id
                 in expand(admins) | map(attribute='attributes.user_id', default=none) | list }}
          # An automation runs with no user, so Achai is told whose rights to check.
          - action: "achai.{{ trigger.event.data.action.split('_')[1] | lower }}"
            data:
              approval_id: "{{ trigger.event.data.action.split('_')[2] }}"
              user_id: "{{ trigger.event.context.user_id }}"
            response_variable: receipt
            continue_on_error: true
          - domain: mobile_app
            type: notify
            device_id: !input phone
            title: Achai
            message: >-
              {{ receipt.tool ~ ': ' ~ receipt.speech[:300] if receipt is defined else
                 'Nothing was done: it no longer waits, or you are not an admin. / 未执行：请求已不在等待，或你不是管理员。' }}
            data:
              tag: "achai_{{ trigger.event.data.action.split('_')[2] }}"
