#include "media/audio_tracks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "core/ascii.h"

namespace myna {
namespace {

// The languages that Myna can transcribe, as ISO 639-1's code followed by ISO 639-2's. Where the latter has a second,
// bibliographic code, which Matroska and broadcasts use, the language has two entries.
constexpr std::string_view kLanguageCodes =
    " af=afr am=amh ar=ara as=asm az=aze ba=bak be=bel bg=bul bn=ben bo=bod bo=tib br=bre bs=bos ca=cat cs=ces cs=cze"
    " cy=cym cy=wel da=dan de=deu de=ger el=ell el=gre en=eng es=spa et=est eu=eus eu=baq fa=fas fa=per fi=fin fo=fao"
    " fr=fra fr=fre gl=glg gu=guj ha=hau he=heb hi=hin hr=hrv ht=hat hu=hun hy=hye hy=arm id=ind is=isl is=ice it=ita"
    " ja=jpn jv=jav ka=kat ka=geo kk=kaz km=khm kn=kan ko=kor la=lat lb=ltz ln=lin lo=lao lt=lit lv=lav mg=mlg mi=mri"
    " mi=mao mk=mkd mk=mac ml=mal mn=mon mr=mar ms=msa ms=may mt=mlt my=mya my=bur ne=nep nl=nld nl=dut nn=nno no=nor"
    " no=nob oc=oci pa=pan pl=pol ps=pus pt=por ro=ron ro=rum ru=rus sa=san sd=snd si=sin sk=slk sk=slo sl=slv sn=sna"
    " so=som sq=sqi sq=alb sr=srp su=sun sv=swe sw=swa ta=tam te=tel tg=tgk th=tha tk=tuk tl=tgl tr=tur tt=tat uk=ukr"
    " ur=urd uz=uzb vi=vie yi=yid yo=yor zh=zho zh=chi ";

std::string shortest_code(std::string_view language) {
  std::string code = lower_case(language.substr(0, language.find_first_of("-_ ")));
  const std::size_t at = kLanguageCodes.find(fmt::format("={} ", code));
  return at == std::string_view::npos ? code : std::string(kLanguageCodes.substr(at - 2, 2));
}

// A file's own words are kept short and on one line, and are not cut inside a UTF-8 character.
std::string one_line(std::string text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
  text.resize(length);
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

}  // namespace

std::string AudioTrack::description() const {
  std::vector<std::string> details;
  if (!language.empty()) details.push_back(one_line(language));
  if (!title.empty()) details.push_back('"' + one_line(title) + '"');
  return details.empty() ? std::to_string(number) : fmt::format("{} ({})", number, fmt::join(details, ", "));
}

std::string describe_tracks(std::span<const AudioTrack> tracks) {
  std::string text;
  for (const AudioTrack& track : tracks) text += (text.empty() ? "" : ", ") + track.description();
  return text;
}

bool is_same_language(std::string_view first, std::string_view second) {
  return !first.empty() && shortest_code(first) == shortest_code(second);
}

}  // namespace myna
