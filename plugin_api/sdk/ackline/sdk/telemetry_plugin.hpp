// Puts a C++ class behind ackline_telemetry_api. Its methods follow telemetry.h, and throw Error
// to fail:
//
//   Exporter(Config&, const Host&);                 the destructor stops it
//   std::string start();                            returns the URL
//   void stop();
//   std::string render();
#pragma once

#include <ackline/telemetry.h>
#include <ackline/sdk/plugin.hpp>

namespace ackline::sdk {

template <class Exporter>
inline constexpr ackline_telemetry_api telemetry_api{
    .struct_size = sizeof(ackline_telemetry_api),
    .create =
        [](ackline_str config, const ackline_host* host, ackline_telemetry** exporter,
           ackline_error* error) {
          return guard(error, [&] { detail::create<Exporter>(config, host, exporter); });
        },
    .destroy = detail::destroy<Exporter, ackline_telemetry>,
    .start =
        [](ackline_telemetry* exporter, ackline_writer url, ackline_error* error) {
          return guard(error, [&] { write(url, detail::self<Exporter>(exporter).start()); });
        },
    .stop =
        [](ackline_telemetry* exporter) {
          guard(nullptr, [&] { detail::self<Exporter>(exporter).stop(); });
        },
    .render =
        [](ackline_telemetry* exporter, ackline_writer text, ackline_error* error) {
          return guard(error, [&] { write(text, detail::self<Exporter>(exporter).render()); });
        },
};

}  // namespace ackline::sdk
