#include "text/chat/argument_rules.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/chat/call_notations.h"

namespace myna::chat {
namespace {

// Only the names and types of the arguments, and which are required.
Json outline(const Json& parameters) {
  Json properties = Json::object();
  if (member(parameters, "properties").is_object()) properties = parameters["properties"];
  for (Json& property : properties)
    property = property.contains("type") ? Json{{"type", property["type"]}} : Json(true);
  return {{"properties", std::move(properties)},
          {"required", parameters.value("required", Json::array())},
          {"additionalProperties",
           member(parameters, "additionalProperties") != false || parameters.contains("patternProperties")}};
}

}  // namespace

std::string ArgumentRules::add(const Json& tool) {
  static const Json no_parameters = {{"properties", Json::object()}};
  const Json& given = tool_parameters(tool);
  const Json& parameters = given.is_object() && !given.empty() ? given : no_parameters;
  if (member(tool["function"], "strict") != true) return add_lenient(parameters, tool_name(tool));
  try {
    return compile(parameters, strict_budget_, nullptr);
  } catch (const Error& error) {
    fail("the parameters of the strict tool {:.80}: {}", tool_name(tool), error.what());
  }
}

std::string ArgumentRules::add_lenient(const Json& parameters, const std::string& name) {
  const auto note = [&](std::string_view what) {
    omissions_.push_back(fmt::format("calls of the tool {:.80} are {}", name, what));
  };
  std::string problem;
  try {
    Attempt full{.budget = full_budget_, .room = 0.6};
    std::string rule = compile_within(parameters, full);
    for (const std::string& omission : full.leniency.omissions) note("not held to " + omission);
    return rule;
  } catch (const Error& error) {
    problem = error.what();
  }
  const auto reduce = [&](const Json& schema, schema::Budget& budget, double room, std::string_view kept) {
    Attempt attempt{.leniency = {.keeps_only_structure = true}, .budget = budget, .room = room};
    try {
      std::string rule = compile_within(schema, attempt);
      note(fmt::format("held only to {}: {}", kept, problem));
      return rule;
    } catch (const Error&) {
      return std::string();
    }
  };
  std::string rule = reduce(parameters, reduced_budget_, 0.7, "the structure of its schema");
  if (rule.empty()) rule = reduce(outline(parameters), outline_budget_, 0.8, "the types of its arguments");
  if (!rule.empty()) return rule;

  note("not held to its schema: " + problem);
  schema::Budget budget;
  if (any_arguments_.empty()) any_arguments_ = compile(Json::object(), budget, nullptr);
  return any_arguments_;
}

// The grammar is left as it was if this throws.
std::string ArgumentRules::compile_within(const Json& parameters, Attempt& attempt) {
  const GbnfBuilder::Size before = builder_.size();
  try {
    schema::Budget share(attempt.budget, 2);
    std::string rule = compile(parameters, share, &attempt.leniency);
    require(builder_.size().share_of_limits() <= attempt.room, "the grammar of all the tools grows too large");
    return rule;
  } catch (const Error&) {
    builder_.rewind(before);
    throw;
  }
}

std::string ArgumentRules::compile(const Json& parameters, schema::Budget& budget, schema::Leniency* leniency) {
  const auto notation = arguments_notation(syntax_, builder_, budget);
  const std::string rule = schema::compile(parameters, schema::kObject, *notation, builder_, budget, leniency);
  // Some templates leave a blank line where there are no arguments.
  return syntax_.fields && !syntax_.fields->are_literals() ? rule + R"( "\n"?)" : rule;
}

}  // namespace myna::chat
