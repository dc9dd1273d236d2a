ask:
  fields:
    text:
      required: true
      example: Turn off the kitchen lights
      selector:
        text:
          multiline: true
    agent_id:
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation
    conversation_id:
      example: evening-routine
      selector:
        text:
    request_id:
      example: doorbell-1042
      selector:
        text:
    timeout:
      selector:
        number:
          min: 1
          max: 600
          mode: box
          unit_of_measurement: s
    attachments:
      selector:
        media:
          accept:
          - '*/*'
          multiple: true
    structure:
      selector:
        object:
    read_only:
      selector:
        boolean:
    tools:
      selector:
        text:
          multiple: true

cancel:
  fields:
    conversation_id:
      required: true
      example: evening-routine
      selector:
        text:

clear_chat:
  fields:
    conversation_id:
      required: true
      example: evening-routine
      selector:
        text:

call_tool:
  fields:
    tool:
      required: true
      example: intent__HassTurnOn
      selector:
        text:
    arguments:
      example: '{"name": "Kitchen lights"}'
      selector:
        object:
    agent_id:
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation
    conversation_id:
      selector:
        text:

set_iot:
  fields:
    name:
      required: true
      example: garden_pump
      selector:
        text:
    value:
      required: true
      example: 'on'
      selector:
        text:
    agent_id:
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation
    conversation_id:
      selector:
        text:

reload:

status:

list_checkpoints:
  fields:
    conversation_id:
      required: true
      selector:
        text:

revert_checkpoint:
  fields:
    conversation_id:
      required: true
      selector:
        text:
    checkpoint_id:
      selector:
        number:
          min: 1
          mode: box

add_document:
  fields:
    path:
      selector:
        text:
    text:
      selector:
        text:
          multiline: true
    title:
      selector:
        text:
    knowledge_base:
      selector:
        text:
    folder:
      selector:
        text:
    wait:
      selector:
        boolean:

search_knowledge:
  fields:
    query:
      required: true
      selector:
        text:
    knowledge_base:
      selector:
        text:
    limit:
      selector:
        number:
          min: 1
          max: 100
          mode: box

list_documents:
  fields:
    knowledge_base:
      selector:
        text:
    folder:
      selector:
        text:

move_document:
  fields:
    id:
      required: true
      selector:
        text:
    knowledge_base:
      selector:
        text:
    folder:
      selector:
        text:

remove_document:
  fields:
    id:
      required: true
      selector:
        text:

create_folder:
  fields:
    knowledge_base:
      selector:
        text:
    folder:
      selector:
        text:

move_folder:
  fields:
    knowledge_base:
      selector:
        text:
    folder:
      selector:
        text:
    to_knowledge_base:
      selector:
        text:
    to_folder:
      selector:
        text:

remove_folder:
  fields:
    knowledge_base:
      selector:
        text:
    folder:
      selector:
        text:

tell:
  fields:
    text:
      required: true
      selector:
        text:
          multiline: true
    person:
      selector:
        text:
    area:
      selector:
        area:
    urgent:
      selector:
        boolean:

get_message:
  fields:
    id:
      required: true
      selector:
        text:

remember:
  fields:
    text:
      required: true
      selector:
        text:
          multiline: true
    person:
      selector:
        text:

recall:
  fields:
    query:
      required: true
      selector:
        text:
    limit:
      selector:
        number:
          min: 1
          max: 100
          mode: box
    person:
      selector:
        text:

correct_memory:
  fields:
    id:
      required: true
      selector:
        text:
    text:
      required: true
      selector:
        text:
          multiline: true

forget:
  fields:
    id:
      required: true
      selector:
        text:

import_memory:
  fields:
    messages:
      required: true
      selector:
        object:
    forgotten:
      selector:
        object:
    users:
      selector:
        object:

export_memory:

approve:
  fields:
    approval_id:
      required: true
      selector:
        text:
    user_id:
      selector:
        text:

deny:
  fields:
    approval_id:
      required: true
      selector:
        text:
    user_id:
      selector:
        text:

list_receipts:
  fields:
    status:
      selector:
        select:
          options:
          - waiting
          - started
          - succeeded
          - failed
          - denied
          - expired
          - unknown
    request_id:
      selector:
        text:
    limit:
      selector:
        number:
          min: 1
          max: 1000
          mode: box

reconcile:
  fields:
    receipt_id:
      required: true
      selector:
        text:
    status:
      required: true
      selector:
        select:
          options:
          - succeeded
          - failed

undo:
  fields:
    request_id:
      selector:
        text:
    conversation_id:
      selector:
        text:
    agent_id:
      selector:
        entity:
          filter:
            integration: achai
            domain: conversation

list_rules:

pause_rule:
  fields:
    id:
      required: true
      selector:
        text:
    paused:
      default: true
      selector:
        boolean:

delete_rule:
  fields:
    id:
      required: true
      selector:
        text:

trust_script:
  fields:
    skill:
      required: true
      selector:
        text:
    script:
      required: true
      selector:
        text:
    sha256:
      selector:
        text:

distrust_script:
  fields:
    skill:
      required: true
      selector:
        text:
    script:
      required: true
      selector:
        text:

pair:
  fields:
    code:
      required: true
      example: K7MPQ2XA
      selector:
        text:
    person:
      required: true
      selector:
        entity:
          filter:
            domain: person

unpair:
  fields:
    bot_id:
      required: true
      selector:
        text:
    sender:
      required: true
      selector:
        text:

list_pairings:
