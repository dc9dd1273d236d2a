import { translator } from "../../kit/words.js";

export const t = translator({
  title: ["Suggested reflexes", "建议的快捷响应"],
  intro: [
    "The model keeps turning these sentences into the same harmless calls. As reflexes they run at once, for everyone, with no model.",
    "模型已至少三次把这些话变成相同且无害的调用。设为快捷响应后，任何人说这句话都会立即执行，不再经过模型。",
  ],
  none: [
    "Nothing to suggest yet. Keep talking to Achai in your own words, and the sentences that you repeat will appear here.",
    "暂时没有建议。继续用你自己的话和 Achai 交流，常说的句子会出现在这里。",
  ],
  refresh: ["Refresh", "刷新"],
  times: ["{times} times", "{times} 次"],
  reply: ["Replies: {reply}", "回复：{reply}"],
  calls: ["The exact calls", "具体调用"],
  accept: ["Make it a reflex", "设为快捷响应"],
  dismiss: ["Never suggest", "不再建议"],
  accepted: ["Now a reflex", "已设为快捷响应"],
  dismissed: ["Will not be suggested again", "不会再建议"],
  skill: ["Skill {skill}", "技能 {skill}"],
  without: [
    "Not yet for {agents}. In the agent's settings, switch reflexes on and choose this skill.",
    "对 {agents} 尚未生效。请在代理的设置中开启快捷响应，并选择这个技能。",
  ],
});
