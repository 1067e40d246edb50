#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/error.h"
#include "text/jinja/expression_parser.h"
#include "text/jinja/syntax.h"

namespace myna::jinja {
namespace {

using Kind = Statement::Kind;

class StatementParser {
 public:
  explicit StatementParser(std::string_view source) : in_(source) {}

  // Reads up to the name of a tag in `ends`, or to the end of the template if there are none.
  Block block(std::initializer_list<std::string_view> ends) {
    const ExpressionParser::Level level(in_);
    Block statements;
    while (in_.peek().kind != Token::Kind::end) {
      const Token& token = in_.next();
      Statement statement{.line = token.line};
      if (token.kind == Token::Kind::text) {
        statement.value = {.line = token.line, .value = Text(token.text)};
      } else if (token.kind == Token::Kind::output_open) {
        statement.value = in_.expressions();
        close_tag();
      } else if (std::ranges::any_of(ends, [&](std::string_view end) { return in_.at(end); })) {
        return statements;
      } else {
        tag(statement);
        close_tag();
      }
      statements.push_back(std::move(statement));
    }
    if (ends.size() > 0) in_.reject(fmt::format("'{}'", *ends.begin()));
    return statements;
  }

 private:
  void close_tag() {
    if (in_.peek().kind != Token::Kind::close) in_.reject("the end of the tag");
    in_.next();
  }

  Block body(std::initializer_list<std::string_view> ends) {
    in_.accept(":");
    close_tag();
    return block(ends);
  }

  Block body_until(std::string_view end) {
    Block statements = body({end});
    in_.next();
    return statements;
  }

  // A body that `break` and `continue` cannot leave.
  Block separate_body_until(std::string_view end) {
    const int loops = std::exchange(loops_, 0);
    Block statements = body_until(end);
    loops_ = loops;
    return statements;
  }

  void tag(Statement& statement) {
    if (in_.accept("if")) return branches(statement);
    if (in_.accept("for")) return loop(statement);
    if (in_.accept("set")) return assignment(statement);
    if (in_.accept("macro")) return macro(statement);
    if (in_.accept("call")) return call(statement);
    if (in_.accept("with")) return with(statement);
    if (in_.accept("filter")) {
      statement.kind = Kind::capture;
      statement.value = in_.block_filters(true);
      statement.body = body_until("endfilter");
    } else if (in_.accept("generation")) {
      statement.kind = Kind::scope;
      statement.body = body_until("endgeneration");
    } else if (in_.accept("print")) {
      statement.value = in_.expression();
    } else if (loops_ > 0 && (in_.at("break") || in_.at("continue"))) {
      statement.kind = in_.next().text == "break" ? Kind::break_loop : Kind::continue_loop;
    } else {
      in_.reject("a tag that may stand here");
    }
  }

  void branches(Statement& statement) {
    statement.kind = Kind::branches;
    do {
      Statement& branch = statement.body.emplace_back();
      branch.value = in_.expressions();
      branch.body = body({"endif", "elif", "else"});
    } while (in_.accept("elif"));
    if (in_.next().text == "else") statement.otherwise = body_until("endif");
  }

  void loop(Statement& statement) {
    statement.kind = Kind::loop;
    statement.target = in_.target();
    in_.expect("in");
    statement.value = in_.loop_source();
    if (in_.accept("if")) statement.condition = in_.expression();
    in_.accept("recursive");  // Any loop may be called again.
    ++loops_;
    statement.body = body({"endfor", "else"});
    --loops_;
    if (in_.next().text == "else") statement.otherwise = body_until("endfor");
  }

  void assignment(Statement& statement) {
    statement.target = in_.target();
    if (in_.accept("=")) {
      statement.kind = Kind::assign;
      statement.value = in_.expressions();
    } else {
      statement.kind = Kind::capture;
      statement.value = in_.block_filters(false);
      statement.body = body_until("endset");
    }
  }

  void macro(Statement& statement) {
    statement.kind = Kind::macro;
    statement.target = {.kind = Expression::Kind::variable, .line = statement.line, .value = in_.expect_name()};
    statement.parameters = parameters();
    statement.body = separate_body_until("endmacro");
  }

  void call(Statement& statement) {
    statement.kind = Kind::call;
    if (in_.at("(")) statement.parameters = parameters();
    statement.value = in_.expression();
    if (statement.value.kind != Expression::Kind::call) in_.reject("a call");
    statement.body = separate_body_until("endcall");
  }

  void with(Statement& statement) {
    statement.kind = Kind::scope;
    while (in_.peek().kind == Token::Kind::name) {
      const Value name = in_.expect_name();
      in_.expect("=");
      statement.parameters.push_back({name, in_.expression()});
      in_.accept(",");
    }
    statement.body = body_until("endwith");
  }

  std::vector<Parameter> parameters() {
    std::vector<Parameter> list;
    in_.expect("(");
    while (!in_.accept(")")) {
      list.push_back({in_.expect_name()});
      if (in_.accept("=")) list.back().fallback = in_.expression();
      if (!in_.at(")")) in_.expect(",");
    }
    return list;
  }

  ExpressionParser in_;
  int loops_ = 0;
};

}  // namespace

Program parse(std::string_view source) { return {StatementParser(source).block({})}; }

}  // namespace myna::jinja
