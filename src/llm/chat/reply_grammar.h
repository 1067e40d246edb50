#pragma once

#include <string_view>

#include "text/chat/reply_format.h"
#include "text/sampling/constraint.h"

namespace myna {

inline bool demands_call(const ToolChoice& choice) { return choice.required || !choice.name.empty(); }

// The grammar and triggers for what follows a reply's reasoning: well-formed calls of the format's tools, or else an
// answer that matches `answer`, which is valid GBNF. If that is empty, any answer will do.
ConstraintOptions reply_grammar(const ReplyFormat& format, const ToolChoice& choice, std::string_view answer,
                                const WarningSink& warn = {});

}  // namespace myna
