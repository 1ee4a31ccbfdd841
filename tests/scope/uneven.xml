<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x00030217" complete_cpuset="0x00030217" nodeset="0x00000007" complete_nodeset="0x00000007" gp_index="1" allowed_cpuset="0x00000003" allowed_nodeset="0x00000007">
    <object type="Package" os_index="0" cpuset="0x00010015" complete_cpuset="0x00010015" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x00010015" complete_cpuset="0x00010015" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="3" local_memory="1073741824"/>
      <object type="NUMANode" os_index="2" cpuset="0x00010015" complete_cpuset="0x00010015" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="4" local_memory="268435456"/>
      <object type="L3Cache" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="5" cache_size="8388608" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="6">
          <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="7"/>
          <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="8"/>
        </object>
      </object>
      <object type="L3Cache" cpuset="0x00000014" complete_cpuset="0x00000014" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="9" cache_size="4194304" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="4" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="10">
          <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="11"/>
        </object>
        <object type="Core" os_index="5" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="12">
          <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000005" complete_nodeset="0x00000005" gp_index="13"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="3" cpuset="0x00020202" complete_cpuset="0x00020202" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="14">
      <object type="NUMANode" os_index="1" cpuset="0x00020202" complete_cpuset="0x00020202" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="15" local_memory="1073741824"/>
      <object type="L3Cache" cpuset="0x00020202" complete_cpuset="0x00020202" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="16" cache_size="8388608" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x00020002" complete_cpuset="0x00020002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="17">
          <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="18"/>
          <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="19"/>
        </object>
        <object type="Core" os_index="8" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="20">
          <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="21"/>
        </object>
      </object>
    </object>
  </object>
</topology>
