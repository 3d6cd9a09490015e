<?xml version="1.0"?>
<configuration>
  <property>
    <name>dfs.replication</name>
    <value>1</value>
  </property>
  <property>
    <name>dfs.namenode.datanode.registration.ip-hostname-check</name>
    <value>false</value>
  </property>
  <!-- The only DataNode must accept every block, regardless of its load. -->
  <property>
    <name>dfs.namenode.redundancy.considerLoad</name>
    <value>false</value>
  </property>
  <!-- By default, HDFS refuses writes for 30 seconds after a restart. -->
  <property>
    <name>dfs.namenode.safemode.extension</name>
    <value>0</value>
  </property>
  <!-- By default, an upload that closes before its block is reported sleeps for 400 ms. -->
  <property>
    <name>dfs.client.block.write.locateFollowingBlock.initial.delay.ms</name>
    <value>5</value>
  </property>
  <property>
    <name>dfs.client.block.write.locateFollowingBlock.retries</name>
    <value>13</value>
  </property>
</configuration>
