#include "text/jinja/template.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "support/files.h"
#include "text/utf8.h"

namespace myna::jinja {
namespace {

using Json = nlohmann::ordered_json;

const Json& recorded() {
  static const Json record = Json::parse(std::ifstream(test::source_path("tests/data/jinja.json")));
  return record;
}

std::string render(std::string_view source, const Json& variables = Json::object(), const Limits& limits = {}) {
  std::tm noon = {.tm_hour = 12, .tm_mday = 5, .tm_mon = 2, .tm_year = 126};
  return Template(source).render(variables, {.now = std::mktime(&noon), .limits = limits}).text;
}

std::uint32_t adler32(std::string_view text) {
  std::uint32_t low = 1, high = 0;
  for (const unsigned char byte : text) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return high << 16 | low;
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

// The output, with the user's bytes between « and ».
std::string marked(std::string_view source, const Json& user) {
  Rendering rendering = Template(source).render({{"user", user}}, {.user_variables = {"user"}});
  for (auto range = rendering.user_ranges.rbegin(); range != rendering.user_ranges.rend(); ++range) {
    rendering.text.insert(range->end, "»").insert(range->begin, "«");
  }
  return rendering.text;
}

TEST(Jinja, RendersAndRefusesAsJinja2Does) {
  for (const Json& entry : recorded()["cases"]) {
    const auto source = entry[0].get<std::string>();
    if (entry[1].is_null()) {
      EXPECT_ERROR(render(source, recorded()["variables"]), "template line 1: ") << source;
    } else {
      EXPECT_EQ(render(source, recorded()["variables"]), entry[1].get<std::string>()) << source;
    }
  }
}

TEST(Jinja, RendersPublishedTemplatesAsJinja2Does) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  for (const Json& entry : recorded()["published"]) {
    const std::string source =
        read_text_file(test::shared_path("chat-templates") / entry[0].get<std::string>(), 1 << 20);
    for (std::size_t i = 0; i < entry[1].size(); ++i) {
      if (entry[1][i].is_null()) continue;
      EXPECT_EQ(adler32(render(source, recorded()["conversations"][i])), entry[1][i]) << entry[0] << " " << i;
    }
  }
}

TEST(Jinja, ChangesListsAndDicts) {
  EXPECT_EQ(render("{% set a = [1] %}{% set _ = a.append(2), a.insert(0, 3), a.extend([4]) %}{{ a.pop(1) }}{{ a }}"),
            "1[3, 2, 4]");
  EXPECT_EQ(
      render("{% set d = {'a': 1} %}{% set _ = d.update(b=2) %}{{ d.pop('a') }}{{ d.setdefault('b', 3) }}{{ d }}"),
      "12{'b': 2}");
}

TEST(Jinja, ErrorsGiveTheLine) {
  EXPECT_ERROR(render("a\r\n{{ 1 +\n}}"), "line 3: expected a value, found '}}'");
  EXPECT_ERROR(render("{% macro m() %}\n{{ a.b }}{% endmacro %}\n{{ m() }}"), "line 2: 'a' is undefined");
  EXPECT_ERROR(render("{#\n#}\n{{ raise_exception('Roles must alternate') }}"), "line 3: Roles must alternate");
}

TEST(Jinja, RemembersUsersBytes) {
  EXPECT_EQ(marked("<{{ '[' + user ~ ']' }}>", "ab"), "<[«ab»]>");
  EXPECT_EQ(marked("{{ ('x' + user + 'y')[1:] | trim | upper }}", " é "), "«É »Y");
  EXPECT_EQ(marked("{{ ('x,' + user).split(',') | join('-') }}", "a,b"), "x-«a»-«b»");
  EXPECT_EQ(marked("{{ user.replace('b', '<>') }} {{ '%s!' % user }} {{ '{}?'.format(user) }}", "ab"),
            "«a»<> «ab»! «ab»?");
  EXPECT_EQ(marked("{% macro m(x) %}({{ x }}){% endmacro %}{{ m(user)[::-1] }}", "ab"), ")«ba»(");
  EXPECT_EQ(marked("{{ user | tojson }}{{ user }}", {{"k", "a\n"}}), R"({"«k»": "«a\n»"}{'«k»': '«a\n»'})");
  EXPECT_EQ(marked("{{ user.role }} {{ user.type }}", {{"role", "user"}, {"type", "<s>"}}), "user «<s>»");
  EXPECT_EQ(marked("{{ strftime_now(user) }} {{ [1, 2] | tojson(separators=(user, '')) }}", "a"), "«a» [1«a»2]");
}

TEST(Jinja, StopsAtItsLimits) {
  const auto small = [](std::string_view source) {
    return render(source, Json::object(), {.steps = 200'000, .value_bytes = 100'000, .live_bytes = 1'000'000});
  };
  const std::string loop = "{% set n = namespace(x='ab') %}{% for i in range(999) %}";
  EXPECT_ERROR(small(loop + "{% for j in range(999) %}{% endfor %}{% endfor %}"), "more than 200000 steps");
  EXPECT_ERROR(small(loop + "{% set n.x = n.x ~ n.x %}{% endfor %}"), "larger than 100000 bytes");
  EXPECT_ERROR(small(loop + "{{ 'a' * 200 }}{% endfor %}"), "larger than 100000 bytes");
  EXPECT_ERROR(small(loop + "{% set n.x = [n.x, 'abcdefgh' * 2000] %}{% endfor %}"), "1000000 bytes of memory");
  EXPECT_ERROR(small(loop + "{% set n.x = [n.x] %}{% endfor %}"), "nests more than 256");
  EXPECT_ERROR(render("{{ 'a' * 10 ** 15 }}"), "larger than");
  EXPECT_ERROR(render("{{ range(10 ** 9) }}"), "more than 100000 items");
  EXPECT_ERROR(render("{{ 9 ** 99 }}"), "too large");
  EXPECT_ERROR(render("{{ '%999999999d' % 1 }}"), "too wide");
  EXPECT_ERROR(render("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"), "nest more than 1000");
  EXPECT_ERROR(render("{% set n = namespace() %}{% set n.x = n %}{{ n }}"), "nest more than 1000");
  EXPECT_ERROR(render("{{ " + repeated("(", 5000) + " }}"), "nests more than 100");
  EXPECT_ERROR(render(repeated("{% if 1 %}", 5000)), "nests more than 100");
  EXPECT_ERROR(render("{{ 1" + repeated("+1", 5000) + " }}"), "more than 400 operations");
}

TEST(Jinja, CountsWorkThatGrowsWithTheArguments) {
  const auto small = [](const std::string& source) {
    return render(source, Json::object(), {.steps = 100'000, .live_bytes = 1'000'000});
  };
  const std::string table = "{% set d = dict(range(1000) | map('string') | batch(2)) %}";
  EXPECT_NO_THROW(small(table));
  EXPECT_ERROR(small(table + "{{ dict(*[d] * 2000) }}"), "100000 steps");
  EXPECT_ERROR(small(table + "{{ ([1] * 1500) | map('round', **d) | list }}"), "100000 steps");
  EXPECT_ERROR(small("{{ ([[1]] * 1000) | map('map', 'string', *range(1000)) }}"), "100000 steps");
  EXPECT_ERROR(small("{% set s = 'a' * 50000 %}{% for i in range(999) %}{{ 1 | tojson(indent=s) }}{% endfor %}"),
               "100000 steps");
  EXPECT_ERROR(small("{{ (['a'] * 7000) | map('attr', 'upper') }}"), "1000000 bytes of memory");
  EXPECT_ERROR(render("{{ '{:9999,9999,9}'.format(1) }}"), "too wide");
}

// Under the address sanitizer, which reports a leak.
TEST(Jinja, FreesAMacroThatEscapesItsScope) {
  EXPECT_EQ(render("{% set f | default(m, true) %}{% macro m() %}a{% endmacro %}{% endset %}{{ f() }}"), "a");
}

TEST(Jinja, DamagedTemplatesRenderOrGiveALine) {
  std::mt19937 random(5);
  const Json& cases = recorded()["cases"];
  for (int round = 0; round < 3000; ++round) {
    auto source = cases[random() % cases.size()][0].get<std::string>();
    const auto donor = cases[random() % cases.size()][0].get<std::string>();
    const std::string graft = donor.substr(random() % donor.size(), round % 7);
    source.replace(random() % source.size(), round % 5, graft);
    try {
      render(source, recorded()["variables"], {.steps = 100'000});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::StartsWith("template line ")) << source;
    }
  }
}

}  // namespace
}  // namespace myna::jinja
