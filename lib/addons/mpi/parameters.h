/* The type of each parameter name in functions.h. The includer defines HANDLE, COUNT_TYPE and
 * DISPLACEMENT_TYPE before it expands DECLARE_PARAMETERS. */
#ifndef PMC_LIB_ADDONS_MPI_PARAMETERS_H
#define PMC_LIB_ADDONS_MPI_PARAMETERS_H

#define TYPE_comm HANDLE(MPI_Comm)
#define TYPE_peer_comm HANDLE(MPI_Comm)
#define TYPE_type HANDLE(MPI_Datatype)
#define TYPE_recvtype HANDLE(MPI_Datatype)
#define TYPE_target_type HANDLE(MPI_Datatype)
#define TYPE_file HANDLE(MPI_File)
#define TYPE_group HANDLE(MPI_Group)
#define TYPE_info HANDLE(MPI_Info)
#define TYPE_op HANDLE(MPI_Op)
#define TYPE_request_handle HANDLE(MPI_Request)
#define TYPE_win HANDLE(MPI_Win)
#define TYPE_count COUNT_TYPE
#define TYPE_recvcount COUNT_TYPE
#define TYPE_target_count COUNT_TYPE
#define TYPE_counts const COUNT_TYPE *
#define TYPE_recvcounts const COUNT_TYPE *
#define TYPE_unit DISPLACEMENT_TYPE
#define TYPE_displacements const DISPLACEMENT_TYPE *
#define TYPE_recv_displacements const DISPLACEMENT_TYPE *
#define TYPE_displacement MPI_Aint
#define TYPE_size MPI_Aint
#define TYPE_offsets const MPI_Aint *
#define TYPE_recv_offsets const MPI_Aint *
#define TYPE_position MPI_Offset
#define TYPE_types const MPI_Datatype *
#define TYPE_recvtypes const MPI_Datatype *
#define TYPE_new_comm MPI_Comm *
#define TYPE_new_file MPI_File *
#define TYPE_new_win MPI_Win *
#define TYPE_message MPI_Message *
#define TYPE_request MPI_Request *
#define TYPE_status MPI_Status *
#define TYPE_sendbuf const void *
#define TYPE_comparebuf const void *
#define TYPE_recvbuf void *
#define TYPE_string const char *
#define TYPE_assertion int
#define TYPE_degree int
#define TYPE_dest int
#define TYPE_key int
#define TYPE_length int
#define TYPE_mode int
#define TYPE_recvtag int
#define TYPE_root int
#define TYPE_source int
#define TYPE_tag int
#define TYPE_flag int *
#define TYPE_indexes int *
#define TYPE_outcount int *
#define TYPE_degrees const int *
#define TYPE_destinations const int *
#define TYPE_periods const int *
#define TYPE_sources const int *
#define TYPE_source_weights const int *
#define TYPE_weights const int *

#define UNPACK(...) __VA_ARGS__

/* Turns up to 16 names into a list of declarations. Each rescan declares one more. */
#define DECLARE_PARAMETERS(...) RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(DECLARE_FIRST(__VA_ARGS__)))))
#define DECLARE_FIRST(name, ...) \
    TYPE_##name name __VA_OPT__(, DECLARE_REST PARENTHESES(__VA_ARGS__))
#define DECLARE_REST() DECLARE_FIRST
#define PARENTHESES ()
#define RESCAN_4(...) RESCAN(RESCAN(RESCAN(__VA_ARGS__)))
#define RESCAN(...) __VA_ARGS__

#endif
