#include "api/pages/notices.h"

#include <fmt/core.h>

#include "abuse/reputation/reputation.h"

namespace atajo::api {
namespace {

/// Google's terms ask that a warning never sound certain, link to where to learn more, and credit Google.
Notice advisory_notice(Threat::Provider provider) {
  constexpr Phrase risk{
      "This link is blocked. The site behind it may try to steal passwords or card numbers, or to install harmful "
      "programs.",
      "Este enlace está bloqueado. El sitio al que lleva podría intentar robar contraseñas o números de tarjeta, o "
      "instalar programas dañinos."};
  constexpr Phrase learn_more{
      R"(Learn more about <a href="{}">phishing</a>, <a href="{}">malware</a> and <a href="{}">unwanted software</a>.)",
      R"(Más información sobre <a href="{}">phishing</a>, <a href="{}">software malicioso</a> y )"
      R"(<a href="{}">software no deseado</a>.)"};
  constexpr Phrase attribution{"Advisory provided by Google", "Aviso proporcionado por Google"};
  constexpr Phrase caveat{"Its lists can miss unsafe sites, and can name safe ones by mistake.",
                          "Sus listas pueden omitir sitios peligrosos e incluir por error otros que son seguros."};
  const auto content = [&](Language language) {
    const std::string links = fmt::format(fmt::runtime(learn_more.in(language)), "https://www.antiphishing.org/",
                                          "https://developers.google.com/search/docs/monitor-debug/security/malware",
                                          "https://www.google.com/about/company/unwanted-software-policy.html");
    return fmt::format(R"(<p>{}</p><p>{}</p><p class="aside"><a href="{}">{}</a>. {}</p>)", risk.in(language), links,
                       advisory_url(provider), attribution.in(language), caveat.in(language));
  };
  return Notice({.status = 403,
                 .icon = Page::Icon::shield,
                 .tone = Page::Tone::danger,
                 .title = {"Suspected dangerous site", "Posible sitio peligroso"}},
                {content(Language::english), content(Language::spanish)});
}

}  // namespace

Notice::Notice(Page page, const Phrase& content) {
  for (const Language language : {Language::english, Language::spanish}) {
    page.language = language;
    page.content = content.in(language);
    responses_.at(std::to_underlying(language)) = page_reply(page);
  }
}

Notices::Notices()
    : not_found({.status = 404, .icon = Page::Icon::broken_link, .title = {"Link not found", "Enlace no encontrado"}},
                {"<p>This link doesn't exist, or it has expired. Check that you have the whole address: capital "
                 "letters matter.</p>",
                 "<p>Este enlace no existe o ha caducado. Comprueba que la dirección está completa: las mayúsculas "
                 "importan.</p>"}),
      unavailable(
          {.status = 503, .icon = Page::Icon::clock, .title = {"Back in a moment", "Volvemos enseguida"}},
          {R"(<p>This link can't be looked up right now. Please <a href="">try again</a> shortly.</p>)",
           R"(<p>Ahora mismo no podemos buscar este enlace. <a href="">Inténtalo de nuevo</a> en un momento.</p>)"}),
      limited({.status = 429, .icon = Page::Icon::clock, .title = {"Too many requests", "Demasiadas solicitudes"}},
              {"<p>Your network has asked for too many links that don't exist. Wait a minute, then "
               R"(<a href="">try again</a>.</p>)",
               "<p>Desde tu red se han pedido demasiados enlaces que no existen. Espera un minuto e "
               R"(<a href="">inténtalo de nuevo</a>.</p>)"}),
      held(
          {.status = 403,
           .icon = Page::Icon::hourglass,
           .tone = Page::Tone::warning,
           .title = {"This link is under review", "Este enlace está en revisión"}},
          {"<p>It may lead somewhere unsafe, so it is on hold until someone has checked it.</p>"
           R"(<p class="aside">If the link is yours, there is nothing to do: it will work once it is approved.</p>)",
           "<p>Podría llevar a un sitio peligroso, así que está retenido hasta que alguien lo compruebe.</p>"
           R"(<p class="aside">Si el enlace es tuyo, no tienes que hacer nada: funcionará en cuanto se apruebe.</p>)"}),
      blocked_(
          {.status = 403,
           .icon = Page::Icon::shield,
           .tone = Page::Tone::danger,
           .title = {"This link is blocked", "Este enlace está bloqueado"}},
          {"<p>It may lead to a scam, malware or other harmful content, so it no longer works.</p>"
           R"(<p class="aside">If it came in a message that asked for a password or a payment, don't reply to it.</p>)",
           "<p>Podría llevar a una estafa, a software malicioso o a otro contenido dañino, así que ya no "
           "funciona.</p>"
           R"(<p class="aside">Si te llegó en un mensaje que pedía una contraseña o un pago, no respondas.</p>)"}),
      safe_browsing_(advisory_notice(Threat::Provider::safe_browsing)),
      web_risk_(advisory_notice(Threat::Provider::web_risk)) {}

const Notice& Notices::blocked(Bar bar) const {
  if (!is_reputation(bar)) return blocked_;
  return bar == Bar::safe_browsing ? safe_browsing_ : web_risk_;
}

}  // namespace atajo::api
