<?xml version="1.0"?>
<configuration>
  <property>
    <name>javax.jdo.option.ConnectionURL</name>
    <value>jdbc:derby:/opt/hive/data/warehouse/derby;create=true</value>
  </property>
  <!-- Table locations contain this host, which only the containers can resolve. -->
  <property>
    <name>metastore.warehouse.dir</name>
    <value>hdfs://namenode:8020/warehouse</value>
  </property>
  <!-- The notification log, for catalogs with nearside.metastore-events. -->
  <property>
    <name>metastore.transactional.event.listeners</name>
    <value>org.apache.hive.hcatalog.listener.DbNotificationListener</value>
  </property>
  <property>
    <name>metastore.dml.events</name>
    <value>true</value>
  </property>
  <property>
    <name>hive.metastore.event.db.notification.api.auth</name>
    <value>false</value>
  </property>
</configuration>
