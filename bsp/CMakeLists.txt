bsp_add_library(bsp bsp
  console.cpp run.cpp
  checkpoint/contents.cpp checkpoint/entry.cpp checkpoint/remote_copy.cpp checkpoint/store.cpp
  client/master_process.cpp client/start.cpp
  collective/chunked_fold.cpp collective/cost.cpp collective/entry_folds.cpp collective/layout.cpp
  collective/meeting.cpp collective/router.cpp collective/spread.cpp collective/team.cpp collective/value_folds.cpp
  config/command_line.cpp config/config.cpp config/file_settings.cpp config/layers.cpp config/options.cpp
  config/settings.cpp config/spelling.cpp
  input/fingerprint.cpp input/inspector.cpp input/opener.cpp input/pins.cpp input/shared_flags.cpp
  launch/invitation.cpp launch/job_directory.cpp launch/keeper.cpp launch/ticket.cpp
  launch/launchers/external.cpp launch/launchers/hosts.cpp launch/launchers/launcher.cpp launch/launchers/mpirun.cpp
  launch/launchers/slurm.cpp launch/launchers/ssh.cpp
  master/attempt.cpp master/caller_link.cpp master/collector.cpp master/group_summary.cpp master/job.cpp
  master/job_folder.cpp
  master/job_monitor.cpp master/job_plan.cpp master/job_results.cpp master/link_watch.cpp
  master/loans.cpp master/local_peers.cpp master/matrix_outputs.cpp
  master/output_set.cpp master/parts_output.cpp master/shared_file_output.cpp master/uploaded_output.cpp
  master/placement.cpp master/recovery.cpp master/remote_peers.cpp master/report.cpp
  master/run_master.cpp master/signals.cpp master/sorted_output.cpp master/supervisor.cpp master/terminal.cpp
  master/table_sink.cpp master/time_analysis.cpp master/watchdog.cpp
  os/addresses.cpp os/captured_process.cpp os/process.cpp os/resources.cpp
  output/part_writer.cpp output/shared_file.cpp
  peer/checkpoint_parts.cpp peer/file_writer.cpp peer/uploader.cpp
  peer/calibration.cpp peer/call_recorder.cpp peer/checkpointer.cpp peer/collectives.cpp peer/communicator.cpp
  peer/debugging.cpp peer/failure.cpp
  peer/file_records.cpp peer/host_checks.cpp peer/input_split.cpp peer/master_link.cpp peer/metrics.cpp peer/outbox.cpp
  peer/peer.cpp peer/peer_inputs.cpp peer/peer_outputs.cpp peer/peer_state.cpp peer/recorder.cpp peer/run_peer.cpp
  peer/sorted_runs.cpp peer/table_batch.cpp peer/workspace.cpp
  registry/job_record.cpp
  shipping/app_server.cpp shipping/file_server.cpp shipping/master_files.cpp
  transport/control.cpp transport/inbox_memory.cpp transport/mesh.cpp transport/network.cpp
  transport/ring.cpp transport/ring_carrier.cpp transport/roster.cpp transport/seal.cpp
  transport/shared_memory.cpp transport/socket.cpp transport/socket_carrier.cpp
  wire/mailbox.cpp wire/stream.cpp wire/text.cpp)
target_link_libraries(bsp
  PUBLIC bsp::io fmt::fmt
  PRIVATE PkgConfig::zmq PkgConfig::xxhash PkgConfig::crypto Boost::program_options pugixml::pugixml
          nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
bsp_batch_sources(bsp)
set_source_files_properties(run.cpp PROPERTIES COMPILE_DEFINITIONS BSP_VERSION="${PROJECT_VERSION}")

# libbacktrace adds files and lines to a crash report. Debian ships it inside GCC's own directories.
find_library(BSP_BACKTRACE_LIBRARY backtrace HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
find_file(BSP_BACKTRACE_HEADER backtrace.h HINTS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
if(BSP_BACKTRACE_LIBRARY AND BSP_BACKTRACE_HEADER)
  target_link_libraries(bsp PRIVATE ${BSP_BACKTRACE_LIBRARY})
  set_source_files_properties(peer/debugging.cpp PROPERTIES
    COMPILE_DEFINITIONS BSP_BACKTRACE_HEADER="${BSP_BACKTRACE_HEADER}")
endif()

add_subdirectory(cli)
add_subdirectory(graph)
if(TARGET GTest::gtest)
  add_subdirectory(testing)
endif()
