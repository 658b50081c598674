// Generated from crates/pi by `npm run generate`. Do not edit.
import type { Feature } from "./common.ts";

export const BUILD = "0.1.0+794cddd9";
export const ANCHOR_ENTRY = "thresh-anchor";
export const FOLD_ENTRY = "thresh-cut";
export const CONFIGURE_COMMAND = "thresh-brief";
export const TOOLS_KEY = "thresh-tools";
export const ENTRIES_KEY = "thresh-entries";
export const SUBAGENT_TOOL = "subagent";
export const RUNS_ENTRY = "thresh-runs";
export const RESULT_MESSAGE = "thresh-subagent";
export const SHORTCUT_SEPARATOR = "For this, call subagent now with ";
export const ATTACHMENT_HEADER = "Current lines of ";
export const RESULTS_KEY = "thresh-results";
export const GRANT_VARIABLE = "THRESH_SUBAGENT_GRANT";

export const CORE_NAMES: Record<string, string[]> = {"context":["context"],"curation":["read","bash"],"expand":["expand"],"factory":["/feature-factory"],"subagents":["subagent"]};

export const FEATURES: Record<"expand" | "curation" | "context" | "subagents" | "web" | "quota" | "factory" | "doctor", Feature> = {
  "expand": {
    "name": "expand",
    "tools": [
      {
        "name": "expand",
        "description": "Get left-out output by its id: lines, a pattern, another intent, or else the next page.",
        "parameters": {
          "type": "object",
          "properties": {
            "id": {
              "type": "string"
            },
            "lines": {
              "type": "string",
              "description": "e.g. 120-180"
            },
            "pattern": {
              "type": "string",
              "description": "Regex"
            },
            "intent": {
              "type": "string"
            }
          },
          "required": [
            "id"
          ]
        }
      }
    ],
    "commands": [
      {
        "name": "expand",
        "description": "Browse excerpts, folded calls and transcripts, or show one by id"
      },
      {
        "name": "unfold",
        "description": "Continue in a copy of this session with every folded call restored"
      }
    ]
  },
  "curation": {
    "name": "curation",
    "tools": [
      {
        "name": "read",
        "description": "Given a directory or glob, it finds the code, references or map that intent asks for; try that before grep.",
        "parameters": {
          "type": "object",
          "properties": {
            "intent": {
              "type": "string",
              "description": "What you need from it, or \"all\". Only those lines return, under @@ line numbers"
            }
          },
          "required": [
            "intent"
          ]
        }
      },
      {
        "name": "bash",
        "description": "",
        "parameters": {
          "type": "object",
          "properties": {
            "intent": {
              "type": "string",
              "description": "What you need from the output, or \"all\""
            }
          },
          "required": [
            "intent"
          ]
        }
      },
      {
        "name": "powershell",
        "description": "",
        "parameters": {
          "type": "object",
          "properties": {
            "intent": {
              "type": "string",
              "description": "What you need from the output, or \"all\""
            }
          },
          "required": [
            "intent"
          ]
        }
      },
      {
        "name": "grep",
        "description": "",
        "parameters": {
          "type": "object",
          "properties": {
            "intent": {
              "type": "string",
              "description": "What you need from the hits, or \"all\""
            }
          },
          "required": [
            "intent"
          ]
        }
      }
    ],
    "commands": [
      {
        "name": "curator-model",
        "description": "Choose the model that helps to pick lines"
      },
      {
        "name": "curation-stats",
        "description": "Show what curation saved and cost"
      }
    ]
  },
  "context": {
    "name": "context",
    "tools": [
      {
        "name": "context",
        "description": "anchor(name,summary): checkpoint finished work, folding earlier calls. view: list anchors. pivot(target,carryover): return to one. recall(keyword): search past sessions' anchors.",
        "parameters": {
          "type": "object",
          "properties": {
            "action": {
              "type": "string",
              "enum": [
                "anchor",
                "view",
                "pivot",
                "recall"
              ]
            },
            "name": {
              "type": "string"
            },
            "summary": {
              "type": "string"
            },
            "target": {
              "type": "string"
            },
            "carryover": {
              "type": "string"
            },
            "keyword": {
              "type": "string"
            },
            "scope": {
              "type": "string",
              "enum": [
                "cwd",
                "all"
              ]
            },
            "limit": {
              "type": "integer"
            }
          },
          "required": [
            "action"
          ]
        }
      }
    ],
    "commands": [
      {
        "name": "context",
        "description": "Show what fills the context window, and what folding saved"
      }
    ]
  },
  "subagents": {
    "name": "subagents",
    "tools": [
      {
        "name": "subagent",
        "description": "Delegate to agents with their own context. They see only the task, so make it complete. Give agent+task, tasks (parallel) or chain (in order; {previous} is the last answer). background: the answer comes later as a message. worktree: isolate changes until apply. fork: the agent sees this conversation. action+id manages a run; message sends task, even once finished. Agents:\nscout: Finds and explains code; fast, read-only\nplanner: Plans a change; read-only\nworker: Makes and tests a change\nreviewer: Finds faults in a change",
        "parameters": {
          "type": "object",
          "properties": {
            "agent": {
              "type": "string"
            },
            "task": {
              "type": "string"
            },
            "tasks": {
              "type": "array",
              "items": {
                "type": "object",
                "properties": {
                  "agent": {
                    "type": "string"
                  },
                  "task": {
                    "type": "string"
                  }
                },
                "required": [
                  "agent",
                  "task"
                ]
              }
            },
            "chain": {
              "type": "array",
              "items": {
                "type": "object",
                "properties": {
                  "agent": {
                    "type": "string"
                  },
                  "task": {
                    "type": "string"
                  }
                },
                "required": [
                  "agent",
                  "task"
                ]
              }
            },
            "cwd": {
              "type": "string"
            },
            "agentScope": {
              "type": "string",
              "enum": [
                "user",
                "project",
                "both"
              ]
            },
            "model": {
              "type": "string"
            },
            "background": {
              "type": "boolean"
            },
            "worktree": {
              "type": "boolean"
            },
            "fork": {
              "type": "boolean"
            },
            "action": {
              "type": "string",
              "enum": [
                "start",
                "list",
                "wait",
                "message",
                "stop",
                "apply",
                "discard"
              ]
            },
            "id": {
              "type": "string"
            }
          }
        }
      }
    ],
    "commands": [
      {
        "name": "scout",
        "description": "Have the scout find something in the code"
      },
      {
        "name": "scout-and-plan",
        "description": "Have the scout look, then the planner write a plan"
      },
      {
        "name": "implement",
        "description": "Have the scout, the planner and the worker make a change"
      },
      {
        "name": "review-code",
        "description": "Have the reviewer check the current change, or what you name"
      },
      {
        "name": "subagents",
        "description": "List, watch, steer and stop subagent runs, and apply their changes"
      },
      {
        "name": "subagent-config",
        "description": "Show the provider preference and each agent's model"
      }
    ]
  },
  "web": {
    "name": "web",
    "tools": [
      {
        "name": "web_search",
        "description": "Search the web. Returns titles, URLs and snippets.",
        "parameters": {
          "type": "object",
          "properties": {
            "query": {
              "type": "string"
            }
          },
          "required": [
            "query"
          ]
        }
      },
      {
        "name": "web_fetch",
        "description": "Read a web page or PDF as Markdown, cut to the intent.",
        "parameters": {
          "type": "object",
          "properties": {
            "url": {
              "type": "string"
            },
            "intent": {
              "type": "string",
              "description": "What you need from it"
            }
          },
          "required": [
            "url"
          ]
        }
      }
    ],
    "commands": [
      {
        "name": "search",
        "description": "Choose the web search backend: provider <name|auto>"
      }
    ]
  },
  "quota": {
    "name": "quota",
    "tools": [],
    "commands": [
      {
        "name": "usage",
        "description": "Show the provider's quota; \"all\" asks every provider"
      }
    ]
  },
  "factory": {
    "name": "factory",
    "tools": [],
    "commands": [
      {
        "name": "feature-factory",
        "description": "Take a request to a reviewed change; or status, resume, stop, follow-up <text>"
      },
      {
        "name": "ff-follow-up",
        "description": "Add a requirement to the Feature Factory workflow"
      },
      {
        "name": "ff-phase",
        "description": "Run any phase for one turn: <name> <text>"
      },
      {
        "name": "architect",
        "description": "Get advice on a design, in one turn"
      },
      {
        "name": "experience",
        "description": "Have a feature judged as its users meet it, in one turn"
      },
      {
        "name": "code-reviewing",
        "description": "Review the code of a change, in one turn"
      },
      {
        "name": "documenting",
        "description": "Bring the documentation in line with a change, in one turn"
      },
      {
        "name": "full-reviewing",
        "description": "Review whether a change is ready, in one turn"
      }
    ]
  },
  "doctor": {
    "name": "doctor",
    "tools": [],
    "commands": [
      {
        "name": "thresh",
        "description": "Show how Thresh is set up, and what is wrong; purge deletes saved outputs"
      }
    ]
  }
};
