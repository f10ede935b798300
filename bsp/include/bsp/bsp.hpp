/// \file
/// Includes everything that an app needs. Read bsp::Peer first, and then bsp::App and bsp::Job.
#pragma once

#include <bsp/app.hpp>
#include <bsp/array.hpp>
#include <bsp/channel.hpp>
#include <bsp/chart.hpp>
#include <bsp/codec.hpp>
#include <bsp/collectives.hpp>
#include <bsp/config.hpp>
#include <bsp/cost.hpp>
#include <bsp/error.hpp>
#include <bsp/folds.hpp>
#include <bsp/group.hpp>
#include <bsp/job.hpp>
#include <bsp/messages.hpp>
#include <bsp/options.hpp>
#include <bsp/partitioners.hpp>
#include <bsp/peer.hpp>
#include <bsp/program.hpp>
#include <bsp/records.hpp>
#include <bsp/rounds.hpp>
#include <bsp/start.hpp>
#include <bsp/table.hpp>
#include <bsp/text.hpp>
