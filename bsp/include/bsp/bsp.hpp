// Everything that an app needs. Start with peer.hpp, then app.hpp and job.hpp.
#pragma once

#include <bsp/app.hpp>
#include <bsp/array.hpp>
#include <bsp/channel.hpp>
#include <bsp/codec.hpp>
#include <bsp/config.hpp>
#include <bsp/error.hpp>
#include <bsp/folds.hpp>
#include <bsp/job.hpp>
#include <bsp/messages.hpp>
#include <bsp/options.hpp>
#include <bsp/partitioners.hpp>
#include <bsp/peer.hpp>
#include <bsp/records.hpp>
#include <bsp/rounds.hpp>
#include <bsp/text.hpp>
