// Each backend's key variable, path, and a response with two hits for https://a.test/doc.
const DOCUMENT_URL = "https://a.test/doc";
const createDuplicateHits = (createHit) => [createHit(DOCUMENT_URL), createHit(`${DOCUMENT_URL}/#part`)];

const searchCall = {
  type: "web_search_call",
  status: "completed",
  action: { type: "search", sources: [{ url: DOCUMENT_URL }] },
};
const citation = { type: "url_citation", url: `${DOCUMENT_URL}?utm_source=openai`, title: "The doc" };
const message = { type: "message", content: [{ type: "output_text", text: "It is 42.", annotations: [citation] }] };
const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 200 }, output_tokens: 100 };

export const createAnthropicResult = (content) => ({ type: "web_search_tool_result", content });

export const createZaiHandler =
  (result, name = "webSearchPrime") =>
  ({ json: { id, method, params }, headers }) => {
    if (method === "initialize") return { headers: { "mcp-session-id": "s1" }, json: { id, result: {} } };
    if (headers["mcp-session-id"] !== "s1") return { status: 400 };
    if (id === undefined) return { status: 202 };
    if (method === "tools/list") return { events: [{ id, result: { tools: [{ name }] } }] };
    const isValidCall = params.name === name && params.arguments.search_query;
    return { events: [isValidCall ? { id, result } : { id, error: { message: "no such tool" } }] };
  };

const zaiHits = JSON.stringify(createDuplicateHits((link) => ({ title: "The doc", link, content: "All about it" })));
const createListResponse = (snippet) => ({
  json: { results: createDuplicateHits((url) => ({ title: "The doc", url, ...snippet })) },
});
const [EXPECTED_LIST, EXPECTED_ANSWER] = [
  `1. The doc\n${DOCUMENT_URL}\nAll about it`,
  `It is 42.\n\n1. The doc\n${DOCUMENT_URL}`,
];

export const BACKENDS = {
  zai: {
    variable: "ZAI_API_KEY",
    path: "/zai/api/mcp/web_search_prime/mcp",
    mockResponse: createZaiHandler({ content: [{ type: "text", text: JSON.stringify(zaiHits) }] }),
    expected: EXPECTED_LIST,
  },
  google: {
    variable: "GEMINI_API_KEY",
    header: "x-goog-api-key",
    path: "/google/models/gemini-3.5-flash-lite:generateContent",
    mockResponse: {
      json: {
        candidates: [
          {
            content: { parts: [{ text: "Hmm.", thought: true }, { text: "It is " }, { text: "42." }] },
            groundingMetadata: {
              webSearchQueries: ["answer"],
              groundingChunks: createDuplicateHits((uri) => ({ web: { uri, title: "a.test" } })),
            },
          },
        ],
      },
    },
    expected: `It is 42.\nGoogle searches: answer\n\n1. a.test\n${DOCUMENT_URL}`,
  },
  openai: {
    variable: "OPENAI_API_KEY",
    path: "/openai/responses",
    mockResponse: {
      json: { status: "completed", error: null, output: [{ type: "reasoning" }, searchCall, message], usage },
    },
    expected: EXPECTED_ANSWER,
  },
  xai: {
    variable: "XAI_API_KEY",
    path: "/xai/responses",
    mockResponse: {
      json: {
        output: [message],
        citations: [DOCUMENT_URL, "https://b.test/"],
        usage: { ...usage, cost_in_usd_ticks: 3e8 },
      },
    },
    expected: `${EXPECTED_ANSWER}\n2. https://b.test/`,
  },
  anthropic: {
    variable: "ANTHROPIC_API_KEY",
    header: "x-api-key",
    path: "/anthropic/v1/messages",
    mockResponse: {
      json: {
        content: [
          { type: "text", text: "I will search." },
          createAnthropicResult(createDuplicateHits((url) => ({ type: "web_search_result", url, title: "The doc" }))),
          {
            type: "text",
            text: "It is 42.",
            citations: [{ url: DOCUMENT_URL, title: null, cited_text: "All about it" }],
          },
        ],
        usage: { input_tokens: 1000, output_tokens: 100, server_tool_use: { web_search_requests: 2 } },
      },
    },
    expected: `${EXPECTED_ANSWER}\nAll about it`,
  },
  codex: {
    path: "/codex/codex/responses",
    mockResponse: {
      events: [
        ...[searchCall, message].map((item) => ({ type: "response.output_item.done", item })),
        { type: "response.completed", response: { status: "completed", output: [], usage } },
      ],
    },
    expected: EXPECTED_ANSWER,
  },
  brave: {
    variable: "BRAVE_API_KEY",
    header: "x-subscription-token",
    path: "/brave/res/v1/web/search",
    mockResponse: {
      json: { type: "search", web: createListResponse({ description: "All <strong>about</strong>&#32;it" }).json },
    },
    expected: EXPECTED_LIST,
  },
  tavily: {
    variable: "TAVILY_API_KEY",
    path: "/tavily/search",
    mockResponse: createListResponse({ content: "All about it" }),
    expected: EXPECTED_LIST,
  },
  exa: {
    variable: "EXA_API_KEY",
    header: "x-api-key",
    path: "/exa/search",
    mockResponse: createListResponse({ highlights: ["All", "about it"] }),
    expected: EXPECTED_LIST,
  },
};

export const ROUTES = Object.fromEntries(Object.values(BACKENDS).map(({ path, mockResponse }) => [path, mockResponse]));
